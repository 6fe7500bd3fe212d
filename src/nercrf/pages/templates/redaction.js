// What each placeholder stands for. It is worked out here, and is never sent or stored.
let key = new Map();

function keyOf(original, { text, redactions }) {
  const [before, after] = [Array.from(original), Array.from(text)];
  const found = new Map();
  let [read, written] = [0, 0];
  for (const { start, end } of redactions) {
    written += start - read;
    // In JSON, a number's placeholder has quotation marks around it.
    const opening = after.indexOf("[", written);
    const closing = after.indexOf("]", opening) + 1;
    const [placeholder, name] = [after.slice(opening, closing).join(""), before.slice(start, end).join("")];
    if (name.length > (found.get(placeholder) ?? "").length) found.set(placeholder, name);
    [read, written] = [end, closing + opening - written];
  }
  return found;
}

function typeChoice(type) {
  const box = Object.assign(element("input", ""), { type: "checkbox", checked: true, value: type, onchange: redact });
  return element("label", "", box, ` ${type}`);
}

function redact() {
  const boxes = [...field("types").querySelectorAll("input")];
  const types = boxes.every((box) => box.checked) ? null : boxes.filter((box) => box.checked).map((box) => box.value);
  submit("redact", { types }, (answer, info, text) => {
    if (boxes.map((box) => box.value).join() !== info.removable_types.join()) field("types").replaceChildren(...info.removable_types.map(typeChoice));
    key = keyOf(text, answer);
    field("redacted").value = answer.text;
    field("restored").textContent = "";
    field("redaction").hidden = false;
    say(`${answer.redactions.length} removed`);
  });
}

field("redact").addEventListener("click", redact);
field("copy").addEventListener("click", () => {
  field("redacted").select();
  // navigator.clipboard exists only on a secure address, and this server has no TLS.
  say(document.execCommand("copy") ? "Copied" : "Press Ctrl+C to copy");
});
field("restore").addEventListener("click", () => {
  const original = (written) => key.get(written.replaceAll("\\", "")) ?? written;
  field("restored").textContent = field("answer").value.replace(/\\?\[[^\[\]\s]+_\d+\\?\]/g, original);
});
