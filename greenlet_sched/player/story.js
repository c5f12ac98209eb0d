// Says in a sentence what has just happened, or how the run has ended.

function happyEnding(isChecked) {
  const verdict = make("b", "", isChecked ? "Passed. " : "Finished, but nothing was checked. ");
  if (canFail)
    return [verdict, "Every task has ended. But another order fails. Go back and find it."];
  const tried = searched.toLocaleString("en");
  if (isChecked)
    return [
      verdict,
      searched
        ? `None of the ${tried} simplest orders fails, but there are too many to try them all.`
        : "Every task has ended, and no other order fails.",
    ];
  const code = words => make("code", "", words);
  return [
    verdict,
    ...["To check the result, add an ", code("assert"), " after ", code("scheduler.run()")],
    ...[", or in a function that ", code("program"), " returns."],
  ];
}

function story(scene) {
  const { verdict, reason, markers } = scene.state,
    { move, before } = scene;
  const strong = words => make("b", "", words);
  if (verdict === "deadlock") return [strong("Deadlock. "), reason];
  if (verdict === "failed") return [strong("Failed. "), reason];
  if (verdict === "late")
    return [strong("Timed out. "), "A wait was made so late that a timeout did its job."];
  if (verdict) return happyEnding(verdict === "passed");
  if (scene === scenes.at(-1))
    return [`The recording stops here, after ${scene.step} steps. The program goes on.`];
  const isOpeningOfFailure =
    scenes === failingOrder || (scenes === firstOrder && `${schedule}` === `${failure}`);
  if (!before && isOpeningOfFailure)
    return [
      strong("This order fails. "),
      "Press → to step through it, or Space to play. Where does it go wrong?",
    ];
  if (!before)
    return [
      "You are the scheduler. Click a ready task, or press its number. → steps, ← goes back, and Space plays.",
    ];
  const woken = scene.ready.filter(
    task => task !== move?.task && before.tasks.get(task)?.state in WAITS,
  );
  const started = [...scene.tasks.keys()].filter(task => !before.tasks.has(task));
  const others = [
    ...(started.length ? [" It started ", ...chips(started), "."] : []),
    ...(woken.length
      ? [" ", ...chips(woken), woken.length > 1 ? " are ready again." : " is ready again."]
      : []),
    scene.pending.length ? " Nobody is ready, so time will pass." : "",
  ];
  if (!move) return [`The clock moves on to ${duration(scene.time)}.`, ...others];
  if (move.kind !== "run")
    return [
      chip(move.task),
      move.kind === "cancel" ? " is cancelled." : " runs out of time.",
      ...others,
    ];
  const { state, detail } = scene.tasks.get(move.task),
    marker = markers.get(move.task);
  const [from, to] = [before.state.markers.get(move.task), marker].map(at => rows[at?.row]?.[0]);
  const place =
    from && from === to
      ? ` round to line ${to} again`
      : (from ? ` from line ${from}` : "") + (to ? ` to line ${to}` : "");
  const outcome =
    state in ENDINGS
      ? ENDINGS[state]
      : state === "ready"
        ? "went to the back of the queue"
        : `waits for ${detail}`;
  const held = scene.held ? [", ", strong(`kept the thread for ${duration(scene.held)}`)] : [];
  return [
    chip(move.task),
    ` ran${place}`,
    ...held,
    `, and ${outcome}`,
    marker?.error ? `: ${marker.error}` : ".",
    ...others,
  ];
}
