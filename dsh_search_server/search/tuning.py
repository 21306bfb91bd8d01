"""Every weight and cap of a search. Judge a change with `python -m benchmarks.ranking` on real conversations.

What one occurrence weighs in each kind of text shapes the index, and so stands in `storage/weights.py`.
"""

from dsh_search_server.documents.kinds import Kind

# The kinds of text in which a word counts as said, for `exclude`.
SAID: tuple[Kind, ...] = ("prompt", "answer", "title", "summary", "todo")

# Expanding a word. A strength says how much a spelling counts, where what was typed counts 1.

FORM_STRENGTH = 0.85
JOINED_STRENGTH = 0.85
COMPLETION_STRENGTH = 0.7
CORRECTION_STRENGTH = 0.65  # A guess at a word that is nowhere as it was typed.
GUESS_STRENGTH = 0.3  # One beside a word that is.
# A word is also sought within other words, and split in two, if it is the whole query or if fewer sessions than
# this would be listed for it. With more, those guesses would cost much and be pages away.
RARE_SESSIONS = 30
# A word in this few sessions may be a typo, if a word near it is in so many times more.
TYPO_SESSIONS = 2
TYPO_RATIO = 4
MOST_CORRECTIONS = 3
MOST_SPLITS = 8
LONGEST_PART = 30
MOST_SPELLINGS = 24  # Tried in order to name one in `corrections`.
# The fewest letters for each kind of guess.
SHORTEST_START = 3
SHORTEST_PART = 4
SHORTEST_TYPO = 4
SHORTEST_DOUBLE_TYPO = 8
SHORTEST_HASH = 7
SHORTEST_FOREIGN_STEM = 5  # For a word that is not rare.
MOST_CONTAINING_WORDS = 200  # The shortest are kept.
# A query with more tokens is pasted rather than typed, and gets no guesses.
MOST_TOKENS_GUESSED = 48
# In `auto` and `any`, only so many of a query's words are scored: the longest.
MOST_WORDS = 256
# Chinese is scored in overlapping pairs of characters, about two for each word.
PAIR_WEIGHT = 0.6
# The words of a path or other compound that is nowhere to be found share this much.
PIECE_WEIGHT = 0.7

# Scoring a session, with BM25. Frequencies are in occurrences in an answer.

SATURATION = 3.0
LENGTH_NORMALIZATION = 0.75
LENGTH_OF_ANY_SESSION = 1000  # Added to all lengths, so that a few words more mean nothing between short sessions.
ASKED_FREQUENCY = 3.0  # On top of its count, for being in a prompt or title at all.
SEEN_FREQUENCY = 0.25
ECHOED_FREQUENCY = 0.02
FOLDER_FREQUENCY = 3.0
PRESENCE = 0.2  # Earned by holding a word at all, however long the session.
COVERAGE = 0.5  # The score is multiplied by the share of the query that a session holds, to this power.
PHRASE = 1.0  # For each further word of the whole query, found as a phrase.
EXACT_TEXT_WORDS = 3  # From so many on, sessions that have the phrase come first.
UNFINISHED_PHRASE = 0.5  # The share of that for all but an unfinished last word.
PHRASE_COMPLETIONS = 2  # How many of its commonest completions are tried in its place.
# Sessions with the very same prompts are runs of a job, once there are more than a person would repeat.
REPEATS_BY_HAND = 8
UNUSUAL_RUN = 1.5  # Times the score of most runs.
FIRST_RUNS, RUNS_CONSIDERED = 3, 100
FIRST_RUN, FURTHER_RUN = 0.5, 0.05  # What is left of their scores.

# Scoring an event, which picks a session's best and reorders the first sessions.

RERANKED_SESSIONS = 20
KIND_WEIGHT: dict[Kind, float] = {
    "prompt": 1.0, "title": 1.0, "answer": 1.0, "summary": 0.9, "todo": 0.8, "reasoning": 0.8,
    "error": 0.7, "tool-call": 0.65, "tool-result": 0.65, "context": 0.3,
}  # fmt: skip
ECHO_WEIGHT = 0.1
# A long text holds many words by chance: each doubling beyond 256 characters keeps this much of the weight.
DOUBLING = 0.9
NEIGHBOUR = 0.25  # A question and its answer often share the words between them.
EVERY_WORD = 0.5  # For a short message that holds them all.
BEST_EVENT = 4.0
ADJACENCY = 1.0  # For a best event whose text goes on as the unfinished query does.
# In a longer query, a session's events are scored and counted by the rarest words that it holds.
MOST_EVENT_WORDS = 6

# Work and memory. None of these changes a result.

# The rows of so few sessions are marked, which pays in a list of more than so many postings.
SESSIONS_READ_APART = 48
ROWS_LOOKED_UP = 2000
# A phrase is sought in the rows where its rarest terms meet. A term is read for that if its list is short enough.
MOST_TERMS_MET = 4
POSTINGS_A_CANDIDATE = 10
COMPLETIONS_SEARCHED_APART = 30  # With more, FTS5 is asked for a phrase that ends in the prefix.
LONGEST_PHRASE = 48  # Tokens given to FTS5 at once. A longer phrase is checked on the text.
TEXTS_CHECKED = 32
POSTINGS_CACHE_BYTES = 6 << 20
PHRASE_CACHE_BYTES = 2 << 20
SCORES_CACHED = 20  # Words, each with a score for every session.
FREQUENCY_CACHE_BYTES = 5 << 20
TEXT_CACHE_BYTES = 10 << 20
