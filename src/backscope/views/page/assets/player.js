// Plays the reels of reel.py: one timeline moves every view.

const byId = (id) => document.getElementById(id);
const FRAME_TIME = 70; // milliseconds, while playing

function nearest(values, wanted) {
  const gaps = values.map((value) => Math.abs(value - wanted));
  return gaps.indexOf(Math.min(...gaps));
}

class Player {
  // A `live` source has what the reels lack: `frame(step)` loads any step, and `words(step)` explains it.
  constructor(live) {
    this.live = live;
    this.stages = [...document.querySelectorAll(".reel")].map((stage) => {
      const cards = [...stage.querySelectorAll("[data-panel]")];
      const charts = Object.fromEntries(cards.map((card) => [card.dataset.panel, new Chart(card)]));
      return { stage, charts, soon: inSight(stage.querySelector(".explanation")) };
    });
  }

  load({ timeline, reels }, step = timeline.steps.at(-1)) {
    if (!this.timeline) this.listen();
    Object.assign(this, { timeline, reels, index: nearest(timeline.steps, step) });
    this.mark();
    this.stages.forEach(({ charts }, i) => {
      for (const [name, panel] of Object.entries(reels[i].panels)) charts[name].load(panel);
    });
    this.show(this.index);
    document.body.classList.add("ready");
  }

  get step() { return this.timeline.steps[this.index]; }
  get last() { return this.timeline.steps.length - 1; }
  frameOf(reel) { return Math.min(this.index, reel.steps.length - 1); } // a shorter run waits at its end

  mark() {
    const { steps, places, ticks, events } = this.timeline;
    byId("last").textContent = `of ${steps.at(-1).toLocaleString("en")}`;
    byId("ticks").replaceChildren(...ticks.map(([place, textContent]) =>
      element("span", { textContent }, { left: percent(place) })));
    byId("events").replaceChildren(...events.map(([step, title]) => {
      const mark = element("button", { title, ariaLabel: title }, { left: percent(places[steps.indexOf(step)]) });
      mark.dataset.step = step;
      return mark;
    }));
  }

  show(index) {
    this.index = Math.min(Math.max(index, 0), this.last);
    const place = this.timeline.places[this.index];
    byId("scrub").value = place;
    byId("scrub").ariaValueText = `step ${this.step}`;
    byId("scrub").style.setProperty("--now", percent(place));
    byId("step").value = this.step;
    for (const event of document.querySelectorAll(".story button")) event.ariaCurrent = +event.dataset.step === this.step;
    this.stages.forEach(({ stage, charts, soon }, i) => {
      const reel = this.reels[i], frame = this.frameOf(reel);
      for (const name in reel.panels) if (reel.panels[name]) charts[name].show(frame, reel.cursors[frame]);
      for (const loss of stage.querySelectorAll(".loss")) loss.textContent = reel.losses[frame];
      soon(async () => {
        const words = await (this.live?.words(reel.steps[frame]) ?? reel.explanations[frame]);
        if (reel !== this.reels[i] || frame !== this.frameOf(reel)) return;
        stage.querySelector(".explanation").innerHTML = words; // escaped in Python
      });
    });
  }

  goTo(step) {
    const { steps } = this.timeline, wanted = Math.min(Math.max(Math.round(step), 0), steps.at(-1));
    this.play(false);
    if (this.live && !steps.includes(wanted)) this.live.frame(wanted);
    else this.show(nearest(steps, wanted));
  }

  nudge(by) {
    const { steps } = this.timeline;
    this.goTo(this.live ? this.step + by : steps[this.index + by] ?? this.step);
  }

  play(playing = !this.timer) {
    clearInterval(this.timer);
    if (playing && this.index === this.last) this.show(0);
    const advance = () => (this.index < this.last ? this.show(this.index + 1) : this.play(false));
    this.timer = playing && setInterval(advance, FRAME_TIME);
    byId("play").ariaPressed = playing;
  }

  listen() {
    byId("play").onclick = () => this.play();
    byId("back").onclick = () => this.nudge(-1);
    byId("forward").onclick = () => this.nudge(1);
    byId("step").onchange = ({ target }) => this.goTo(target.value === "" ? this.step : target.valueAsNumber);
    byId("scrub").oninput = ({ target }) => this.goTo(this.timeline.steps[nearest(this.timeline.places, target.value)]);
    addEventListener("click", ({ target }) => target.dataset.step && this.goTo(+target.dataset.step));
    const keys = {
      " ": () => this.play(), Home: () => this.goTo(0), End: () => this.goTo(Infinity),
      ArrowLeft: () => this.nudge(-1), ArrowRight: () => this.nudge(1),
    };
    addEventListener("keydown", (event) => {
      const own = event.key === " " ? "button, summary, " : "";
      if (!keys[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.target.closest(`${own}input:not(#scrub), select, .handle, dialog`)) return;
      event.preventDefault();
      keys[event.key]();
    });
  }
}
