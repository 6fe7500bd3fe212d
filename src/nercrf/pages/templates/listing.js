// Only a page of entries is in the document at a time, which keeps ten thousand of them quick.
const PAGE = 100;
const entries = JSON.parse(document.getElementById("entries").textContent);
const [list, kind, type, search, more, count] = ["list", "kind", "type", "search", "more", "count"].map((id) =>
  document.getElementById(id),
);
let matching = [];

function entryView(entry) {
  const kinds = [...new Set(entry.kinds)].map((name) => name.replace("_", " ")).join(", ");
  const heading = element("small", "", [kinds, entry.note, entry.place].filter(Boolean).join(" · "));
  const readings = [entry.gold, entry.predicted].map((stretches, side) =>
    element("div", "reading", element("small", "", side ? list.dataset.second : list.dataset.first), markedText(stretches)),
  );
  return element("article", "", heading, ...readings);
}

function showMore() {
  list.append(...matching.slice(list.childElementCount, list.childElementCount + PAGE).map(entryView));
  count.textContent = `${list.childElementCount} of ${matching.length} shown`;
  more.hidden = list.childElementCount >= matching.length;
}

function filter() {
  const wanted = search.value.toLowerCase();
  matching = entries.filter(
    (entry) =>
      (!kind.value || entry.kinds.includes(kind.value)) &&
      (!type.value || entry.types.includes(type.value)) &&
      (!wanted || entry.gold.map(([text]) => text).join("").toLowerCase().includes(wanted)),
  );
  list.replaceChildren();
  showMore();
}

for (const control of [kind, type, search]) control.addEventListener("input", filter);
more.addEventListener("click", showMore);
filter();
