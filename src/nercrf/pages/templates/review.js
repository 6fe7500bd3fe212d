// Only a page of entries is in the document at a time, which keeps ten thousand of them quick.
const PAGE = 100;
const data = JSON.parse(document.getElementById("data").textContent);
const [type, search] = ["type", "search"].map((id) => document.getElementById(id));

function download(name, lines) {
  const file = new Blob(lines.map((line) => `${line}\n`), { type: "text/plain" });
  Object.assign(element("a", ""), { href: URL.createObjectURL(file), download: name }).click();
}

function contextView(entry, [place, before, text, after]) {
  const line = markedText([before, { colour: data.colours[entry.label], inFocus: true }, text, { label: "" }, after]);
  line.style.whiteSpace = "normal";
  if (place) line.append(" ", element("small", "", element("bdi", "", `(${place})`)));
  return line;
}

function entryView(entry, onTick) {
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: Boolean(entry.isTicked) });
  box.onchange = () => onTick(entry, box.checked);
  const score = entry.score < 0.01 ? entry.score.toPrecision(1) : entry.score.toFixed(2);
  const facts = element("small", "", `${entry.label} · ${score} · ${entry.count === 1 ? "once" : `${entry.count} times`}`);
  const heading = element("label", "", box, element("b", "", element("bdi", "", entry.text)), facts);
  return element("article", "entry", heading, ...entry.contexts.map((context) => contextView(entry, context)));
}

// `linesOf` gives the lines of the saved file, from the entries that are ticked. Returns the function that filters.
function side(name, linesOf) {
  const [list, more, count, save] = [".list", ".more", ".count", ".save"].map((part) => document.querySelector(`#${name} ${part}`));
  const ticked = () => data[name].filter((entry) => entry.isTicked);
  let matching = [];

  function showCounts() {
    count.textContent = `${list.childElementCount} of ${matching.length} shown, ${ticked().length} ticked`;
    save.disabled = !ticked().length;
    more.hidden = list.childElementCount >= matching.length;
  }

  function tick(entry, isTicked) {
    entry.isTicked = isTicked;
    showCounts();
  }

  function showMore() {
    const first = list.childElementCount;
    list.append(...matching.slice(first, first + PAGE).map((entry) => entryView(entry, tick)));
    showCounts();
  }

  more.onclick = showMore;
  save.onclick = () => download(save.value, linesOf(ticked()));
  return () => {
    const wanted = search.value.trim().toLowerCase();
    const isFound = (entry) => [entry.text, ...entry.contexts.map(([place]) => place)].some((text) => text.toLowerCase().includes(wanted));
    matching = data[name].filter((entry) => (!type.value || entry.label === type.value) && isFound(entry));
    list.replaceChildren();
    showMore();
  };
}

// The phrases that this run already allowed stay in the list.
const allowList = (entries) => [...data.allowed, ...entries.map((entry) => entry.text)];
const pattern = ({ label, text }) => JSON.stringify({ label, pattern: text.split(" ").map((word) => ({ lower: word.toLowerCase() })) });
const filters = [side("removed", allowList), side("stayed", (entries) => entries.map(pattern))];
const filter = () => filters.forEach((apply) => apply());
[type, search].forEach((control) => control.addEventListener("input", filter));
filter();
