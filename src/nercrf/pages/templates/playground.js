const field = (id) => document.getElementById(id);
let { reply, colours } = history.state ?? { reply: null, colours: null };
let latest = 0;

function show() {
  const threshold = Number(field("threshold").value);
  field("shown-threshold").value = threshold.toFixed(2);
  history.replaceState({ reply, colours, threshold, text: field("text").value }, "");
  field("rows").replaceChildren();
  field("result").replaceChildren();
  field("table").hidden = true;
  if (!reply) return;
  const characters = Array.from(reply.text); // Offsets count code points, and strings count UTF-16 units.
  const kept = reply.entities.filter((entity) => Number(entity.score.toFixed(2)) >= threshold); // As it is shown.
  const parts = [];
  const open = [];
  let position = 0;
  const write = (end) => parts.push(characters.slice(position, (position = end)).join(""));
  const closeUpTo = (offset) => {
    while (open.length && open.at(-1).end <= offset) {
      const entity = open.pop();
      write(entity.end);
      parts.push({ label: `${entity.label} ${entity.from_pattern ? "pattern" : entity.score.toFixed(2)}` });
    }
    write(offset);
  };
  for (const entity of kept) {
    closeUpTo(entity.start);
    parts.push({ colour: colours[entity.label], inFocus: true });
    open.push(entity);
    const cells = [entity.label, entity.score.toFixed(2)].map((value) => element("td", "", value));
    const offsets = [entity.start, entity.end].map((value) => element("td", "extra", value));
    field("rows").append(element("tr", "", element("th", "", element("bdi", "", entity.text)), ...cells, ...offsets));
  }
  closeUpTo(characters.length);
  field("result").append(markedText(parts));
  field("table").hidden = !kept.length;
  say(`${kept.length} of ${reply.entities.length} entities shown`);
}

function say(message, className = "") {
  Object.assign(field("status"), { textContent: message, className });
}

field("threshold").addEventListener("input", show);
field("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const turn = ++latest;
  reply = null;
  show();
  say("Working…");
  try {
    const answer = await ask("POST", "predict", JSON.stringify({ text: field("text").value }));
    colours ??= (await ask("GET", "info")).colours;
    if (turn !== latest) return;
    reply = answer;
    show();
  } catch (error) {
    if (turn === latest) say(`Error: ${error.message}`, "error");
  }
});
addEventListener("pagehide", show);
if (history.state) {
  field("text").value = history.state.text;
  field("threshold").value = history.state.threshold;
}
show();
