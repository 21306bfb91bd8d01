// Prints the best sessions for a query.
import { SearchClient } from "./client.js";

const SHOWN = 20;
const [query, ...serverArguments] = process.argv.slice(2);
const hasColour = process.env.FORCE_COLOR || (process.stdout.isTTY && !process.env.NO_COLOR);
const styled = (code, text) => (hasColour ? `\x1b[${code}m${text}\x1b[0m` : text);
// Folders arrive as they were logged, and a terminal would obey their control characters.
const printable = (text) => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ");

function marked({ snippet, highlights }) {
  let [text, position] = ["", 0];
  for (const { start, end } of highlights) {
    text += snippet.slice(position, start) + styled("1;31", snippet.slice(start, end));
    position = end;
  }
  return text + snippet.slice(position);
}

async function main() {
  if (!query || query === "--help") throw new Error("Usage: node search.js QUERY [--root DIR] [--index FILE]");
  const client = new SearchClient();
  client.onDidProgress(({ kind, percentage }) => {
    if (process.stderr.isTTY) process.stderr.write(`\x1b[K${kind === "end" ? "" : `Indexing: ${percentage}%\r`}`);
  });
  await client.start(serverArguments).catch((error) => {
    throw new Error(`Cannot start dsh-search-server: ${error.message}`);
  });
  let count = 0;
  for await (const { session, bestMatch } of client.searchAll(query)) {
    // One argument only: with more, console.log would take the title for a format string.
    console.log(`${styled(1, session.title ?? "Untitled")} ${styled(2, printable(session.cwd ?? ""))}`);
    console.log(`  ${styled(36, bestMatch.kind)} ${marked(bestMatch)}`);
    if (++count === SHOWN) break;
  }
  await client.stop();
  process.exitCode = count ? 0 : 1;
}

main().catch((error) => {
  console.error(printable(error.message));
  process.exit(2);
});
