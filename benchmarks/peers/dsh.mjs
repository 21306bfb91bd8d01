// node dsh.mjs ROOT INDEX: each input line is a search for dsh's own engine, and each output line its page.
// A failed search ends the process, so that it is never timed as an answer.
import readline from 'node:readline'
import * as cordis from '@deepseek-ai/cordis'
import sessions from '@deepseek-ai/dsh-session'
import logs from '@deepseek-ai/dsh-session-persistence-jsonl'
import search from '@deepseek-ai/dsh-session-query-sqlite'

const app = new cordis.Context()
const plugins = [[sessions], [logs, { root: process.argv[2] }], [search, { path: process.argv[3] }]]
for (const [plugin, settings] of plugins) await app.plugin(plugin, settings)

for await (const request of readline.createInterface(process.stdin)) {
  const page = await app.sessionQuery.searchSessions(JSON.parse(request))
  process.stdout.write(`${JSON.stringify(page)}\n`)
}
