// Only a page of entries is in the document at a time, which keeps ten thousand of them quick.
const PAGE = 100;
const data = JSON.parse(document.getElementById("data").textContent);
const [type, search] = ["type", "search"].map((id) => document.getElementById(id));

// Ticks and typed phrases last through a reload, but not into another run's page of the same name.
const kept = history.state?.run === data.run ? history.state : { removed: [], stayed: [], typed: [] };
const typed = new Set(kept.typed.map((entry) => entry.text.toLowerCase()));
data.stayed = [...kept.typed, ...data.stayed.filter((entry) => !typed.has(entry.text.toLowerCase()))];
for (const name of ["removed", "stayed"]) {
  const ticked = new Set(kept[name]);
  data[name].forEach((entry) => (entry.isTicked = ticked.has(entry.text)));
}

function remember() {
  const ticked = (name) => data[name].filter((entry) => entry.isTicked).map((entry) => entry.text);
  const typed = data.stayed.filter((entry) => entry.isTyped);
  history.replaceState({ run: data.run, removed: ticked("removed"), stayed: ticked("stayed"), typed }, "");
}

const times = (count) => (count === 1 ? "once" : `${count} times`);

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

function entryView(entry, otherwise, onTick) {
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: Boolean(entry.isTicked) });
  box.onchange = () => onTick(entry, box.checked);
  const score = entry.score < 0.01 ? entry.score.toPrecision(1) : entry.score.toFixed(2);
  const facts = element("small", "", `${entry.label} · ${entry.isTyped ? "typed" : `${score} · ${times(entry.count)}`}`);
  if (entry.otherwise) facts.append(" · ", element("b", "", `${otherwise} ${times(entry.otherwise)}`));
  const heading = element("label", "", box, element("b", "", element("bdi", "", entry.text)), facts);
  return element("article", "entry", heading, ...entry.contexts.map((context) => contextView(entry, context)));
}

// `linesOf` gives the lines of the saved file, from the entries that are ticked. Returns the function that filters.
function side(name, otherwise, linesOf) {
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
    remember();
    showCounts();
  }

  function showMore() {
    const first = list.childElementCount;
    list.append(...matching.slice(first, first + PAGE).map((entry) => entryView(entry, otherwise, tick)));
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

// Both files keep what this run was given, so that a review can take several rounds.
const allowList = (entries) => [...data.allowed, ...entries.map((entry) => entry.text)];
const pattern = ({ label, text }) => ({ label, pattern: text.split(" ").map((word) => ({ lower: word.toLowerCase() })) });
const patternList = (entries) => [...data.patterns, ...entries.map(pattern)].map((record) => JSON.stringify(record));
const filters = [side("removed", "but stayed", allowList), side("stayed", "but went", patternList)];
const filter = () => filters.forEach((apply) => apply());
[type, search].forEach((control) => control.addEventListener("input", filter));

document.getElementById("adding").addEventListener("submit", (event) => {
  event.preventDefault();
  const [phrase, label] = ["phrase", "phrase-type"].map((id) => document.getElementById(id));
  const text = phrase.value.trim().split(/\s+/).join(" ");
  if (!text) return;
  const listed = data.stayed.find((entry) => entry.text.toLowerCase() === text.toLowerCase());
  data.stayed = data.stayed.filter((entry) => entry !== listed);
  data.stayed.unshift({ score: 1, contexts: [], ...listed, text, label: label.value, isTicked: true, isTyped: true });
  phrase.value = search.value = type.value = "";
  remember();
  filter();
});
// A link to an anchor would begin a new entry of the history, which has no ticks.
for (const button of document.querySelectorAll(".jump")) {
  button.onclick = () => document.getElementById(button.value).scrollIntoView();
}
filter();
