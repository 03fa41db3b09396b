-- The actions of SimGrid's time-independent traces, by their names in lower case.
--
-- `new` and `old` list the arguments from SimGrid 3.20 on and before; `old` is `new` unless given.
-- Those after a "[" may be left out, and one with a "*" is a number for each rank.
-- `flow` says which ranks of a small collective need not wait for the others.
return {
  actions = {
    init = { class = "init", new = "[ double" },
    finalize = { new = "" },
    comm_size = { new = "" },
    comm_split = { new = "" },
    comm_dup = { new = "" },
    compute = { class = "compute", new = "flops" },
    sleep = { new = "seconds" },
    location = { new = "file line" },

    send = { class = "send", new = "dst tag count [ type", old = "dst count [ type" },
    isend = { class = "send", async = true, new = "dst tag count [ type", old = "dst count [ type" },
    recv = { class = "recv", new = "src tag rcount [ rtype", old = "src [ rcount [ rtype" },
    irecv = {
      class = "recv",
      async = true,
      new = "src tag rcount [ rtype",
      old = "src [ rcount [ rtype",
    },
    sendrecv = {
      class = "sendrecv",
      spelled = "sendRecv",
      new = "count dst rcount src type rtype",
      old = "count dst rcount src [ type rtype",
    },
    wait = { class = "wait", new = "from to tag", old = "" },
    test = { class = "test", new = "from to tag", old = "" },
    waitall = { class = "waitall", new = "" },

    barrier = { class = "collective", new = "" },
    bcast = { class = "collective", flow = "from root", new = "count [ root [ type" },
    scatter = { class = "collective", flow = "from root", new = "count rcount [ root [ type rtype" },
    scatterv = {
      class = "collective",
      flow = "from root",
      new = "counts* rcount [ root [ type rtype",
    },
    reduce = { class = "collective", flow = "to root", new = "count flops [ root [ type" },
    gather = { class = "collective", flow = "to root", new = "count rcount [ root [ type rtype" },
    gatherv = { class = "collective", flow = "to root", new = "count rcounts* [ root [ type rtype" },
    allreduce = { class = "collective", new = "count flops [ type" },
    alltoall = { class = "collective", new = "count rcount [ type rtype" },
    alltoallv = { class = "collective", new = "total counts* rtotal rcounts* [ type rtype" },
    allgather = { class = "collective", new = "count rcount [ type rtype" },
    allgatherv = { class = "collective", new = "count rcounts* [ type rtype" },
    reducescatter = { class = "collective", new = "counts* flops [ type" },
    scan = { class = "collective", new = "count flops [ type", old = "count [ type" },
    exscan = { class = "collective", new = "count flops [ type", old = "count [ type" },
  },

  -- Sends that SimGrid 3.32 writes and cannot replay. They have the arguments of `send`.
  other_sends = { ssend = true, issend = true, bsend = true, ibsend = true },

  -- Names that only old traces have.
  old_names = {
    "Isend",
    "Irecv",
    "waitAll",
    "allReduce",
    "allToAll",
    "allToAllV",
    "allGather",
    "allGatherV",
    "gatherV",
    "scatterV",
    "reduceScatter",
  },

  -- The bytes of each type code on x86-64, as SimGrid 3.32 numbers them.
  -- stylua: ignore
  type_sizes = {
    [0] = 8, 4, 1, 2, 8, 4, 1,              -- DOUBLE, INT, CHAR, SHORT, LONG, FLOAT, BYTE
    8, 1, 1, 2, 4, 8, 8, 16, 4, 1,          -- 7: LONG_LONG, other integers, LONG_DOUBLE, WCHAR, C_BOOL
    1, 2, 4, 8, 1, 2, 4, 8,                 -- 17: INT8 to UINT64
    8, 16, 32, 8, 8,                        -- 25: C complex, AINT, OFFSET
    8, 16, 16, 8, 8, 8, 16, 16,             -- 30: pairs
    4, 4, 8, 16, 8, 16, 16, 4, 2, 4, 8, 16, -- 38: Fortran's REAL, COMPLEX, INTEGER
    32, 1, 8, 16, 32,                       -- 50: LONG_DOUBLE_INT, C++ bool and complex
    0, 0, 1, 8, 8,                          -- 55: UB, LB, PACKED, PTR, COUNT
  },
  DOUBLE = 0,
  BYTE = 6,
  PACKED = 57,
  DERIVED = -1, -- in an old trace, the default type

  ANY_SOURCE = -555,
  ANY_TAG = -444,
  NO_PEER = -666,
  UNDEFINED = -333, -- what 3.32 writes for both any source and no peer
  BUFFERED = 65536, -- bytes: a smaller send does not wait for its receive
}
