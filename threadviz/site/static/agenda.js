// Has the engine do one thing at a time: always the most urgent that is still to be done.

export class Agenda {
  #current = null;
  #resting = 0;
  #changedAt = 0;

  // `next` gives the most urgent task, or null. A task has a `request`, and is `done` with the answer or has `failed`
  // with a message. It begins when nothing has happened for its `rest` in milliseconds, and is given up for another
  // task once it is no longer the most urgent. `onChange` is told whenever a task begins or ends.
  constructor(engine, next, onChange) {
    Object.assign(this, { engine, next, onChange });
  }

  // The name of the request that is under way, or null.
  get action() {
    return this.#current?.request.action ?? null;
  }

  // Call this after any change to what `next` would give.
  review() {
    this.#changedAt = performance.now();
    const wanted = this.next()?.request;
    if (this.#current && JSON.stringify(wanted) !== JSON.stringify(this.#current.request)) this.engine.giveUp();
    this.resume();
  }

  // Ends the task under way, which then counts as failed.
  stop() {
    if (!this.#current) return;
    this.#current.isStopped = true;
    this.engine.stop();
  }

  resume() {
    clearTimeout(this.#resting);
    const task = !this.#current && this.engine.state === "ready" && this.next();
    const wait = task ? this.#changedAt + (task.rest ?? 0) - performance.now() : 0;
    if (wait > 0) this.#resting = setTimeout(() => this.resume(), wait);
    else if (task) this.#perform(task);
    this.onChange();
  }

  async #perform(task) {
    this.#current = task;
    try {
      const answer = await this.engine.ask(task.request);
      if (answer) await task.done(answer);
      else if (task.isStopped) task.failed("The run was stopped.");
    } catch (error) {
      task.failed(error.message);
    }
    this.#current = null;
    this.#changedAt = performance.now();
    this.resume();
  }
}
