# The data of a depth-first search: each state on the path has a view of its rows.

from ._cuts cimport Cut
from ._kernels cimport Bits, Charges, Lists
from ._types cimport Cost, Index, Weight, Word

cdef enum:               # Allowances, besides the number of discrepancies that a path may still spend.
    UNRESTRICTED = -1
    MUST_DECIDE = -2


cdef struct Sorting:     # A list of rows, sorted for the questions of one run.
    Index run            # NONE before the first sort.
    Index* rows
    Index* ends          # By lane: where its rows end.
    Index counted        # The histogram holds this many of the first rows, or NONE if it holds others.


cdef struct View:        # A state's rows, and only the cuts that still divide them.
    Index n_lanes
    Index stride
    const Cut** cuts     # By lane.
    Cost* tally
    Charges charges
    Cost third_price     # Taking a test at this price or above leaves the two cheapest as they are.
    bint plain           # Every lane is a two-way question that must divide the rows.
    Word* closure        # A key with every fact that the rows share, asked or not.
    # The rows, in one of two forms.
    Bits bits
    Lists lists
    const Index* rows
    Index n_rows
    Index* run_of        # By lane.
    Sorting sorting


cdef struct State:       # The rows of a view inside or outside one of its lanes.
    View* view
    Index lane
    bint outside
    Word* key            # The facts and payments on the path here.
    Word hash
    Index depth_left     # NONE without a limit.
    Index allowance
    Index level          # The questions on the path here.
    Weight weight
    Cost deciding
    Cost lower           # The state is solved when its bounds meet.
    Cost upper
    bint known           # Whether the cache had it.
    # Set when the state is opened. They are by the lanes of ``view``.
    Cost* tally
    Cost* cells
    Charges charges


cdef struct Offer:       # A legal question.
    Index lane           # Its first, in the view that the state is part of.
    Index n_lanes        # Above 1 for a question with a lane per answer.
    Index allowance      # Of its outcomes.
    Cost cost            # Its own: the price for all rows, and the penalty.
    Cost stump           # With the best decisions after it.
    Cost bound           # Q_opt.
    double gain
