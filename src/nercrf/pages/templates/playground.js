const field = (id) => document.getElementById(id);
const kept = history.state;
// After a reload the server may have another model, and after an edit the answer is that of another text.
const isCurrent = kept?.reply?.text === kept?.text && performance.getEntriesByType("navigation")[0]?.type !== "reload";
let { reply, colours } = kept && isCurrent ? kept : { reply: null, colours: null };
let latest = 0;

// A language model gives no score.
const certainty = (entity) => (entity.from_pattern ? "pattern" : (entity.score?.toFixed(2) ?? ""));

function show() {
  const threshold = Number(field("threshold").value);
  field("shown-threshold").value = threshold.toFixed(2);
  history.replaceState({ reply, colours, threshold, text: field("text").value }, "");
  field("rows").replaceChildren();
  field("result").replaceChildren();
  field("table").hidden = true;
  if (!reply) return;
  if (!reply.entities) return say(`Unlabelled: ${reply.unlabelled_because}`, "error");
  const characters = Array.from(reply.text); // Offsets count code points, and strings count UTF-16 units.
  const shown = reply.entities.filter((entity) => Number((entity.score ?? 1).toFixed(2)) >= threshold); // As it is shown.
  const parts = [];
  const open = [];
  let position = 0;
  const write = (end) => parts.push(characters.slice(position, (position = end)).join(""));
  const closeUpTo = (offset) => {
    while (open.length && open.at(-1).end <= offset) {
      const entity = open.pop();
      write(entity.end);
      parts.push({ label: `${entity.label} ${certainty(entity)}` });
    }
    write(offset);
  };
  for (const entity of shown) {
    closeUpTo(entity.start);
    parts.push({ colour: colours[entity.label], inFocus: true });
    const name = element("th", "", open.length ? "↳ " : "", element("bdi", "", entity.text));
    if (open.length) name.style.paddingInlineStart = `${open.length + 0.3}rem`;
    open.push(entity);
    const score = element("td", "", certainty(entity));
    const offsets = [entity.start, entity.end].map((value) => element("td", "extra", value));
    field("rows").append(element("tr", "", name, element("td", "label", entity.label), score, ...offsets));
  }
  closeUpTo(characters.length);
  field("result").append(markedText(parts));
  field("table").hidden = !shown.length;
  say(`${shown.length} of ${reply.entities.length} entities shown`);
}

function say(message, className = "") {
  Object.assign(field("status"), { textContent: message, className });
}

// Sends the text, and hands on the answer unless a later request has been made. `optionsFor` is given the server's info.
async function submit(path, optionsFor, use) {
  const turn = ++latest;
  reply = null;
  show();
  field("redaction").hidden = path !== "redact";
  field("threshold-control").hidden = path === "redact"; // Redaction has a threshold of its own, on each word.
  field("redacted").value = "";
  field("copy").disabled = true;
  say("Working…");
  try {
    const text = field("text").value;
    const info = await ask("GET", "info");
    const answer = await ask("POST", path, JSON.stringify({ text, ...optionsFor(info) }));
    if (turn !== latest) return;
    showLiveModel(info);
    use(answer, info, text);
  } catch (error) {
    if (turn === latest) say(`Error: ${error.message}`, "error");
  }
}

function showLiveModel(info) {
  Object.assign(field("live"), { hidden: !info.learning, textContent: `Live model: ${info.model}. ${info.learning}` });
}

function findEntities() {
  submit("predict", () => ({}), (answer, info) => {
    [reply, colours] = [answer, info.colours];
    show();
  });
}

field("threshold").addEventListener("input", show);
field("form").addEventListener("submit", (event) => {
  event.preventDefault();
  findEntities();
});
field("text").addEventListener("input", () => history.replaceState({ ...history.state, text: field("text").value }, ""));
if (kept) {
  field("text").value = kept.text;
  field("threshold").value = kept.threshold;
}
show();
if (kept?.reply && !reply && !field("token")) findEntities();
{% if is_learning %}
const refresh = () => ask("GET", "info").then(showLiveModel, () => {});
if (!field("token")) refresh();
setInterval(() => (!field("token") || field("token").value) && refresh(), 5000);
{% endif %}
