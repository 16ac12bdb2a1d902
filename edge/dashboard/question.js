// A request of which only the latest counts.

import { withToken } from "./token.js";

const PATIENCE_MS = 30000;

export class Question {
  #asking = new AbortController();

  constructor(path) {
    this.path = path;
  }

  drop() {
    this.#asking.abort();
  }

  // Gives the answer, or a sentence of `trouble`, or null if the question has been dropped or asked anew.
  async ask(query) {
    this.drop();
    const { signal } = (this.#asking = new AbortController());
    try {
      const options = { headers: withToken(), signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]) };
      const answer = await fetch(`${this.path}?${new URLSearchParams(query)}`, options);
      return answer.ok ? await answer.json() : { trouble: `This cannot be shown: ${(await answer.text()).trim()}.` };
    } catch {
      return signal.aborted ? null : { trouble: "The dashboard did not answer.", is_unanswered: true };
    }
  }
}
