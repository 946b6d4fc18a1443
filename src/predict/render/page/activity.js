// What a profile saw a kernel do: its launches, its loops and tasks, and where it stood at the end.

import { waitTexts } from "./concerns.js";
import { barView, indented, make, nameView, placeView, proseView, section } from "./dom.js";
import { nameOf, shortName } from "./names.js";
import { paged, pagedTable } from "./paging.js";
import { accessesText, count, counted, duration, sentence, shortPlace } from "./text.js";

const PAGE_OF_TASKS = 20;

/** @param {Activity} activity */
function launchesView({ launches, finished, total_ns, min_ns, max_ns }) {
  if (launches === 0) return make("p.launches", "It was never launched.");
  const unfinished = finished < launches && ` ${count(launches - finished)} never ended.`;
  const range = finished > 1 && min_ns !== null && max_ns !== null ? `, from ${duration(min_ns)} to ${duration(max_ns)} each` : "";
  const times = finished > 0 && ` Time on the emulator, not on an FPGA: ${duration(total_ns)}${range}.`;
  return make("p.launches", `${counted(launches, "launch", "launches")}.`, unfinished, times);
}

/** @param {CountedLoop[]} loops @param {number} most The iterations of the kernel's busiest. */
function countedLoopsView(loops, most) {
  /** @param {CountedLoop} loop */
  const cellsOf = ({ location, called_at: call, depth, runs, iterations }) => [
    call ? make("div", placeView(call), make("small", ` in ${shortPlace(location)}`)) : indented(make("div", placeView(location)), depth - 1),
    count(runs),
    runs > 0 && count(Math.round((iterations / runs) * 10) / 10),
    [count(iterations), barView(iterations, most)],
  ];
  return loops.length > 0 && pagedTable("figures.counted-loops", ["Loop", "#Runs", "#Iterations a run", "#Iterations"], loops, cellsOf);
}

/** @param {Task} task @param {Child} loops */
function taskView({ name, location, calls, memories }, loops) {
  const touched = memories.map((memory) => make("p", make("code", shortName(nameOf(memory))), `: ${accessesText(memory)}`));
  return make("div.task", make("h4", nameView(name), " ", make("small", `${shortPlace(location)} · ${counted(calls, "call")}`)), loops, touched);
}

/** @param {Activity} activity */
export function activityView(activity) {
  // A library's loop that runs once is a macro's `do … while (0)`, or much like it.
  const loops = activity.launches > 0 ? activity.loops.filter((loop) => !loop.is_in_library || (loop.called_at && loop.iterations > loop.runs)) : [];
  const most = loops.reduce((most, loop) => Math.max(most, loop.iterations), 0);
  const byStage = Map.groupBy(loops, (loop) => loop.stage);
  /** @param {string | null} stage */
  const loopsIn = (stage) => countedLoopsView(byStage.get(stage) ?? [], most);
  const tasks = make("div.columns");
  const more = paged(tasks, activity.tasks, (task) => taskView(task, loopsIn(task.name)), { page: PAGE_OF_TASKS });
  return [
    launchesView(activity),
    ...waitTexts(activity).map((text) => make("p.finding.error", make("b", "never ended "), proseView(sentence(text)))),
    byStage.has(null) && section("Loops that were counted", loopsIn(null)),
    activity.tasks.length > 0 && section("Tasks", tasks, more),
  ];
}
