"""English words that shape a question and say nothing of its subject."""

_WORDS = """
a about am an and any are as at be because been being but by can could d did didn do does doesn
doing don for from had has have having he her him his how i if in into is isn it its ll m me my
of on or our ours re s she should so some such t than that the their them then there these they
this those to us ve was wasn we were what when where which while who whom whose why will with
would you your
"""

STOP_WORDS = frozenset(_WORDS.split())

_FILLER = """
also ever get instead just make must need needs never no nor not rather really still use used uses
using want
"""

FILLER = frozenset(_FILLER.split())
"""Words that may tip a tie. A small store can't show how common they are, so this list does."""
