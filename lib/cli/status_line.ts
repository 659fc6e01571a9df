import type { Progress } from "../core/progress.ts";

/**
 * Progress and notes on standard error. A terminal gets one line that rewrites
 * itself; a log gets a new line every few seconds.
 */
export class StatusLine {
  readonly #terminal = Deno.stderr.isTerminal();
  #last = performance.now();
  #shown = false;

  progress({ stage, done, total, detail }: Progress): void {
    const now = performance.now();
    if (now - this.#last < (this.#terminal ? 100 : 2000)) return;
    this.#last = now;
    const count = total ? `${done}/${total}` : done ? String(done) : "";
    const line = [stage, count, detail].filter(Boolean).join(" ")
      .replace(/\p{Cc}/gu, " ");
    if (!this.#terminal) return console.error(line);
    const width = (Deno.consoleSize().columns || 80) - 1;
    this.#write(`\r\x1b[K${line.slice(0, width)}`);
    this.#shown = true;
  }

  note(line: string): void {
    this.clear();
    console.error("%s", line);
  }

  clear(): void {
    if (this.#shown) this.#write("\r\x1b[K");
    this.#shown = false;
  }

  #write(text: string): void {
    Deno.stderr.writeSync(new TextEncoder().encode(text));
  }
}
