// One sample of a two-coefficient ensemble: oblique as it is, and orthogonal once whitened.

function showWhitening(id, { cloud, R, root, f, start }) {
  const [[a, b], [, d]] = root;
  const whiten = (v) => scaled(times([[d, -b], [-b, a]], v), 1 / (a * d - b * b));
  const across = ([x, y]) => [-y, x];
  const through = (point, way) => [-9, 9].map((far) => plus(point, scaled(unit(way), far)));
  const longAxis = degrees(Math.atan2(2 * R[0][1], R[0][0] - R[1][1]) / 2);
  const members = cloud.flatMap((member) => [member, scaled(member, -1)]);
  const z = whiten(f);

  const card = replaceStill(id, "Turn the sample's direction ψ: drag it, or use the slider.");
  addLegend(card, { level: "same sample", active: "the learner's answers" });
  const row = add(card, "div", { class: "squares" });
  const plain = addPanel("As they are", 0.65, (v) => v, ["f", "fₘ", "ψ"]);
  const whitened = addPanel("Whitened", 2.8, whiten, ["z", "Pz", "√R ψ"]);
  const slider = addSlider(card, "Angle of ψ", range(0, 360), start, update, "°");
  const readout = add(card, "output");
  addButtons(card, {
    "Along the long axis": () => turnTo(longAxis),
    "Between the axes": () => turnTo(longAxis + 120),
  });
  plain.square.onDrag(([x, y]) => turnTo(degrees(Math.atan2(y, x))));
  update();

  function turnTo(angle) {
    slider.value = Math.round(angle + 360) % 360;
    update();
  }

  // `map` takes a function to the panel's coordinates.
  function addPanel(title, reach, map, names) {
    const label = `${title}: the cloud of functions, one of them, and the answer learned from it`;
    const square = addSquare(row, title, label, reach);
    square.addDots("cloud")(...members.map(map));
    square.addLines("thin")(CIRCLE.map((v) => map(times(root, scaled(v, Math.SQRT2)))));
    const [drawLevel, drawAnswers, drawSample] =
      ["level", "active", "pull"].map((role) => square.addLines(role));
    square.addDots("truth")(map(f));
    const drawAnswer = square.addDots("active answer");
    const [nameTruth, nameAnswer, nameSample] = names.map((name) => square.addText(name));
    const angle = add(square.column, "output");
    return {
      square,
      draw(sample, line, answer) {
        const tip = scaled(unit(sample), 0.75 * reach);
        const barb = (side) => plus(scaled(tip, 0.88), scaled(across(tip), 0.06 * side));
        drawSample([[0, 0], tip], [barb(1), tip, barb(-1)]);
        drawLevel(through(map(f), across(sample)));
        drawAnswers(through([0, 0], line));
        drawAnswer(answer);
        const apart = answer[1] > map(f)[1];  // keep the two names on opposite sides
        nameTruth(map(f), apart ? 19 : -10);
        nameAnswer(answer, apart ? -10 : 19);
        nameSample(plus(tip, scaled(across(tip), -0.2)), tip[1] > 0 ? -4 : 13);
        const cosine = Math.abs(dot(unit(across(sample)), unit(line)));
        angle.textContent = `lines meet at ${degrees(Math.acos(cosine)).toFixed(0)}°`;
      },
    };
  }

  function update() {
    const psi = direction(radians(slider.value));
    const pulled = times(R, psi);
    plain.draw(psi, pulled, scaled(pulled, dot(f, psi) / dot(pulled, psi)));  // Eq. 15
    const v = unit(times(root, psi));  // the one row of T
    whitened.draw(v, v, scaled(v, dot(z, v)));
    const [captured, total] = [dot(times(R, v), v), R[0][0] + R[1][1]];  // Eq. 22
    readout.textContent = `Captured: J′ = ${captured.toFixed(3)} of ${total.toFixed(3)}`;
  }
}
