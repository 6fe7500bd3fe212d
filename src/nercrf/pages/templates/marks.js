function element(name, className, ...children) {
  const node = document.createElement(name);
  node.className = className;
  node.append(...children);
  return node;
}

function directionAtEnd(text) {
  const letter = text.slice(-200).match(/\p{L}(?=\P{L}*$)/u)?.[0];
  return letter && (/[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]/.test(letter) ? "rtl" : "ltr");
}

// Each part is text, or opens a mark with {colour, inFocus}, or closes the innermost with {label}.
function markedText(parts) {
  const line = element("div", "text");
  line.dir = "auto";
  let current = line;
  let direction = "ltr"; // A label runs as its name does, or it would move to the next name.
  for (const part of parts) {
    if (typeof part === "string") {
      current.append(part);
      direction = directionAtEnd(part) ?? direction;
    } else if ("colour" in part) {
      current = current.appendChild(element("mark", part.inFocus ? "focus" : ""));
      current.style.setProperty("--colour", part.colour);
    } else {
      if (part.label) current.append(Object.assign(element("bdi", "", part.label), { dir: direction }));
      current = current.parentNode;
    }
  }
  return line;
}
