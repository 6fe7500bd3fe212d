function element(name, className, ...children) {
  const node = document.createElement(name);
  node.className = className;
  node.append(...children);
  return node;
}

// Each stretch is [text, colour or null, labels that end here, is in focus].
function markedText(stretches) {
  const line = element("div", "text");
  line.dir = "auto";
  for (const [text, colour, labels, inFocus] of stretches) {
    if (colour === null) {
      line.append(text);
      continue;
    }
    const mark = element("mark", inFocus ? "focus" : "", text, ...labels.map((label) => element("bdi", "", label)));
    mark.style.setProperty("--colour", colour);
    line.append(mark);
  }
  return line;
}
