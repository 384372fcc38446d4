// What the pages with figures from pages/plotting.py share.

// Colours come as style-sheet variables.
export function parsed(text) {
  const style = getComputedStyle(document.body);
  return JSON.parse(text, (key, value) => {
    const isUsersText = ["name", "label", "title"].includes(key);
    const variable = typeof value === "string" && !isUsersText && /^var\((--[\w-]+)\)$/.exec(value);
    return variable ? style.getPropertyValue(variable[1]).trim() : value;
  });
}

export function render(plot, figure) {
  // On a touch screen, a drag must still scroll the page.
  figure.layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : (figure.layout.dragmode ?? "zoom");
  figure.layout.font.family = getComputedStyle(plot).fontFamily;
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
  plot.style.height = `${figure.layout.height}px`;
  return Plotly.react(plot, figure.data, figure.layout, config);
}

// The nearest view that lies within the record.
export function fitted(fromS, toS, shortestS, durationS) {
  const widthS = Math.min(Math.max(toS - fromS, shortestS), durationS);
  const startS = Math.min(Math.max((fromS + toS - widthS) / 2, 0), durationS - widthS);
  return [startS, startS + widthS];
}

// The view that a button of signals/zoom_tools.html asks for.
export function askedBy(button, view, durationS) {
  const { scale = 1, shift = 0 } = button.dataset;
  const widthS = view[1] - view[0];
  const middleS = view[0] + widthS * (0.5 + Number(shift));
  const halfS = Math.min(widthS * scale, durationS) / 2;
  return [middleS - halfS, middleS + halfS];
}
