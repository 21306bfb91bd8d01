// The part of a VS Code extension that talks to the server. It needs nothing from the `vscode` module.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { CancellationToken, CancellationTokenSource, createMessageConnection, Emitter } from "vscode-jsonrpc/node";

const STALE_CURSOR = -32801;

export class SearchClient {
  #connection;
  #exited;
  #latest;
  #indexChanged = new Emitter();
  #progress = new Emitter();

  /** Fires when results may have changed. */
  onDidChangeIndex = this.#indexChanged.event;
  /** Fires with LSP's `begin`, `report` and `end` values while the server indexes. */
  onDidProgress = this.#progress.event;

  async start(args = [], command = "dsh-search-server") {
    const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
    await once(server, "spawn");
    const connection = (this.#connection = createMessageConnection(server.stdout, server.stdin));
    // Disposing rejects every request that is still waiting.
    this.#exited = once(server, "close").finally(() => connection.dispose());
    connection.onNotification("session/indexChanged", () => this.#indexChanged.fire());
    connection.onRequest("window/workDoneProgress/create", () => null);
    connection.onUnhandledProgress(({ value }) => this.#progress.fire(value));
    connection.listen();
    // Highlights count UTF-16 units by default, as JavaScript strings do.
    const capabilities = { window: { workDoneProgress: true } };
    await this.request("initialize", { processId: process.pid, capabilities }).catch((error) => {
      server.stdin.end();
      throw server.exitCode === null ? error : new Error(`it ended with status ${server.exitCode}`);
    });
    await connection.sendNotification("initialized", {});
  }

  /** Any method of the protocol. `token` may be one of VS Code's own. */
  request(method, params = {}, token = CancellationToken.None) {
    return this.#connection.sendRequest(method, params, token);
  }

  /** Call on each keystroke. It cancels the previous call, which then resolves to `undefined`. */
  async searchAsYouType(query, params = {}) {
    this.#latest?.cancel();
    const { token } = (this.#latest = new CancellationTokenSource());
    try {
      const page = await this.request("session/search", { ...params, query, prefix: true }, token);
      return token.isCancellationRequested ? undefined : page;
    } catch (error) {
      if (!token.isCancellationRequested) throw error;
    }
  }

  /** Yields every hit, page by page. If the results move meanwhile, it starts over and skips those it has given. */
  async *searchAll(query, params = {}) {
    const seen = new Set();
    for (let cursor; ; ) {
      let page;
      try {
        page = await this.request("session/search", { ...params, query, cursor });
      } catch (error) {
        if (error.code !== STALE_CURSOR) throw error;
        cursor = undefined;
        continue;
      }
      for (const item of page.items.filter(({ session }) => !seen.has(session.id))) {
        seen.add(item.session.id);
        yield item;
      }
      if (!(cursor = page.nextCursor)) return;
    }
  }

  /** Resolves to the server's exit status. */
  async stop() {
    await this.#connection.sendRequest("shutdown");
    await this.#connection.sendNotification("exit");
    this.#connection.end();
    return (await this.#exited)[0];
  }
}
