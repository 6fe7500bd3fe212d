// Only a page of entries is in the document at a time, which keeps ten thousand of them quick.
const PAGE = 100;
const entries = JSON.parse(document.getElementById("entries").textContent);
const [list, kind, type, search, more, count] = ["list", "kind", "type", "search", "more", "count"].map((id) =>
  document.getElementById(id),
);
const controls = [kind, type, search];
let matching = [];

function changeView(change) {
  const parts = [change.kind.replace("_", " "), change.text, change.place].filter(Boolean);
  return element("small", "place", ...parts.flatMap((part, index) => [index ? " · " : "", element("bdi", "", part)]));
}

function entryView(entry) {
  const changes = entry.changes.map(changeView);
  if (entry.note) changes[0].prepend(`${entry.note} · `);
  const readings = [entry.gold, entry.predicted].map((stretches, side) =>
    element("div", "reading", element("small", "", side ? list.dataset.second : list.dataset.first), markedText(stretches)),
  );
  return element("article", "", ...changes, ...readings);
}

function show(size) {
  list.append(...matching.slice(list.childElementCount, size).map(entryView));
  count.textContent = `${list.childElementCount} of ${matching.length} shown`;
  more.hidden = list.childElementCount >= matching.length;
  // Browsers restore the controls after Back, but only once the list has been drawn without them.
  history.replaceState({ values: controls.map((control) => control.value), size }, "");
}

function filter(size) {
  const typed = search.value.trim().toLowerCase();
  const wanted = [typed, typed.replace(/:(\d+)$/, ", line $1")]; // As editors and the terminal write a place.
  const fits = (change) => (!kind.value || change.kind === kind.value) && (!type.value || change.types.includes(type.value));
  const searched = (entry) => [entry.gold.filter((part) => typeof part === "string").join(""), ...entry.changes.map((change) => change.place)];
  matching = entries.filter((entry) => entry.changes.some(fits) && searched(entry).some((text) => wanted.some((form) => text.toLowerCase().includes(form))));
  list.replaceChildren();
  show(size);
}

controls.forEach((control, index) => {
  control.value = history.state?.values[index] ?? "";
  control.addEventListener("input", () => filter(PAGE));
});
more.addEventListener("click", () => show(list.childElementCount + PAGE));
filter(history.state?.size ?? PAGE);
