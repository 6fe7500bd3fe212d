// What each placeholder stands for. It is worked out here and never sent. It lasts as long as this tab, through reloads.
const KEY = "nercrf key";
// The last number given out for each type. All tabs share these, so that no placeholder ever has two meanings.
const NUMBERS = "nercrf numbers";
// The original of each redacted text, which an unchanged one gives back exactly.
const ORIGINALS = "nercrf originals";
// A placeholder as we write it, or as an answer may: with other brackets or none, escapes, or a space.
const WRITTEN = /\\?\[([^\[\]\s]+_\d+|[A-Z]+[ -]\d+)\\?\]|[(<{]{1,2}([A-Z]+_\d+)[)>}]{1,2}|(?<![^\W_])(?<![A-Z]_)([A-Z]+\\?_\d+)(?!\d)/g;
const placeholderOf = (...names) => `[${names.find(Boolean).replaceAll("\\", "").replace(/[ -](?=\d+$)/, "_")}]`;
const stored = (storage, name) => JSON.parse(storage.getItem(name) ?? "{}");
const typeOf = (placeholder) => placeholder.slice(1, placeholder.lastIndexOf("_"));
const unticked = new Set();

// The server's text, as the stretches that stay and the placeholders with what each replaced.
function partsOf(original, { text, redactions }) {
  const [before, after] = [Array.from(original), Array.from(text)];
  const parts = [];
  let [read, written, copied] = [0, 0, 0];
  for (const { start, end } of redactions) {
    written += Math.max(0, start - read);
    // In JSON, a number's placeholder has quotation marks around it.
    const opening = after.indexOf("[", written);
    const closing = after.indexOf("]", opening) + 1;
    parts.push(after.slice(copied, opening).join(""));
    parts.push({ placeholder: after.slice(opening, closing).join(""), value: before.slice(start, end).join("") });
    [read, written, copied] = [Math.max(read, end), closing + opening - written, closing];
  }
  return [...parts, after.slice(copied).join("")];
}

function fullestValues(parts) {
  const rank = (value) => [value !== value.toUpperCase() && value !== value.toLowerCase(), value.length];
  const isBetter = ([isCased, size], [wasCased, oldSize]) => (isCased === wasCased ? size > oldSize : isCased);
  const values = new Map();
  let value = "";
  parts.forEach(({ placeholder, value: own }, index) => {
    if (!placeholder) return;
    // Tags may cut a name into parts.
    const goesOn = parts[index - 2]?.placeholder === placeholder && /^\s*(<[^<>]*>\s*)+$/.test(parts[index - 1]);
    value = goesOn && !value.includes(own) ? `${value} ${own}` : own;
    if (!values.has(placeholder) || isBetter(rank(value), rank(values.get(placeholder)))) values.set(placeholder, value);
  });
  return values;
}

// The server numbers each text from 1. Here a value keeps its number, and any other gets a new one.
function renumbered(original, answer) {
  const [key, numbers] = [stored(sessionStorage, KEY), stored(localStorage, NUMBERS)];
  const known = new Map(Object.entries(key).map(([placeholder, value]) => [`${typeOf(placeholder)} ${value}`, placeholder]));

  function placeholderFor(type, value) {
    let own = known.get(`${type} ${value}`);
    while (!own || (own in key && key[own] !== value)) {
      numbers[type] = (numbers[type] ?? 0) + 1;
      own = `[${type}_${numbers[type]}]`;
    }
    key[own] = value;
    known.set(`${type} ${value}`, own);
    return own;
  }

  // One that the text itself holds must come back as it is. If it already stands for a value, it gets another.
  function quoted(whole, inSquare, inOther, bare) {
    const placeholder = placeholderOf(inSquare, inOther, bare).toUpperCase();
    if (key[placeholder]) return placeholderFor("TEXT", whole);
    key[placeholder] = null;
    return whole;
  }

  const parts = partsOf(original, answer);
  const written = parts.map((part) => (part.placeholder ? part : part.replace(WRITTEN, quoted)));
  const renamed = new Map([...fullestValues(parts)].map(([old, value]) => [old, placeholderFor(typeOf(old), value)]));
  const text = written.map((part) => renamed.get(part.placeholder) ?? part).join("");
  sessionStorage.setItem(KEY, JSON.stringify(key));
  sessionStorage.setItem(ORIGINALS, JSON.stringify({ ...stored(sessionStorage, ORIGINALS), [text.trim()]: original }));
  localStorage.setItem(NUMBERS, JSON.stringify(numbers));
  return text;
}

function typeChoice(type, types) {
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: !unticked.has(type), value: type });
  box.onchange = () => {
    unticked[box.checked ? "delete" : "add"](type);
    redact();
  };
  const only = Object.assign(element("button", "quiet", "only"), { value: type, ariaLabel: `Remove only ${type}` });
  only.onclick = () => {
    types.forEach((other) => unticked[other === type ? "delete" : "add"](other));
    redact();
  };
  return element("span", "", element("label", "", box, ` ${type}`), only);
}

// The boxes are drawn from the server's types before each request, since it may have started again with others.
function chosenTypes({ removable_types: types }) {
  const boxes = [...field("types").querySelectorAll("input")];
  if (boxes.map((box) => box.value).join() !== types.join()) {
    field("types").replaceChildren(...types.map((type) => typeChoice(type, types)));
  }
  field("types").querySelectorAll("input").forEach((box) => (box.checked = !unticked.has(box.value)));
  const chosen = types.filter((type) => !unticked.has(type));
  if (types.length && !chosen.length) throw new Error("no type is ticked.");
  return { types: chosen.length < types.length ? chosen : null, any_language: field("any-language").checked };
}

function redact() {
  submit("redact", chosenTypes, (answer, info, text) => {
    field("redacted").value = renumbered(text, answer);
    field("copy").disabled = !answer.text;
    field("restoring").hidden = false;
    say(`${answer.redactions.length} removed`);
  });
}

function restore() {
  const [key, originals, unknown] = [stored(sessionStorage, KEY), stored(sessionStorage, ORIGINALS), new Set()];
  const types = new Set(Object.keys(key).map(typeOf));
  const answer = field("answer").value;

  function valueOf(whole, inSquare, inOther, bare) {
    const placeholder = placeholderOf(inSquare, inOther, bare);
    const known = [placeholder, placeholder.toUpperCase()].find((name) => name in key);
    if (!known && (inSquare?.includes("_") || types.has(typeOf(placeholder)))) unknown.add(placeholder);
    return key[known] ?? whole;
  }

  const isUnchanged = Object.hasOwn(originals, answer.trim());
  field("restored").textContent = isUnchanged ? originals[answer.trim()] : answer.replace(WRITTEN, valueOf);
  field("unknown").textContent = unknown.size ? `The key does not have ${[...unknown].join(", ")}.` : "";
}

// What is shown, or still on its way, belongs to the text that was there before.
function clearResults() {
  latest += 1;
  field("redacted").value = "";
  field("copy").disabled = true;
  field("restored").textContent = "";
  field("unknown").textContent = "";
  say("");
}

function forget() {
  [KEY, ORIGINALS].forEach((name) => sessionStorage.removeItem(name));
  clearResults();
  field("text").value = "";
  field("answer").value = "";
  reply = null;
  show();
  say("The key and the texts are forgotten");
}

field("text").addEventListener("input", () => !field("redaction").hidden && clearResults());
field("redact").addEventListener("click", redact);
field("any-language").addEventListener("change", redact);
field("every-type").addEventListener("click", () => {
  unticked.clear();
  redact();
});
field("copy").addEventListener("click", () => {
  field("redacted").select();
  // navigator.clipboard exists only on a secure address, and this server has no TLS.
  say(document.execCommand("copy") ? "Copied" : "Press Ctrl+C to copy");
});
field("restore").addEventListener("click", restore);
field("forget").addEventListener("click", forget);
field("restoring").hidden = !sessionStorage.getItem(KEY);
