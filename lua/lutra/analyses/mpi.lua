-- An MPI program's load and messages, from a SimGrid trace.
local lutra = require "lutra"
local validate = require "lutra.analyses.common.validate"

local mpi = {}

-- A sum is known only if every size in it is.
local BYTES = "bytes = if count(not bytes) == 0 then sum(bytes) end"

---@param trace lutra.Trace
local function need_ranks(trace)
  validate.has_table(trace, "ranks", "MPI ranks", "give a SimGrid trace")
end

---@param calls lutra.Table # of collectives
---@param what string
---@return string?
local function left_out(calls, what)
  local bytes = calls:value "sum(bytes) or 0"
  if bytes > 0 then
    return ("This leaves out the %s of %s."):format(lutra.show(bytes, "bytes"), what)
  end
end

---@param trace lutra.Trace
---@return lutra.Table # `ranks`, with each one's `load`: its flops over the mean
function mpi.ranks(trace)
  need_ranks(trace)
  local mean = trace.ranks:value "mean(flops)" or 0
  return trace.ranks
    :with({ load = "flops / $mean" }, { mean = mean })
    :with_note(left_out(trace.collectives, "collectives"))
end

---Point-to-point messages, and the parts of each alltoallv.
---@param trace lutra.Trace
---@return lutra.Table # src, dst, messages, bytes
function mpi.matrix(trace)
  need_ranks(trace)
  local sent = trace.messages:group({ "src", "dst" }, { "messages = count()", BYTES })
  if trace:has "exchanges" then
    sent = sent
      :concat(trace.exchanges)
      :group({ "src", "dst" }, { "messages = sum(messages)", BYTES })
  end
  local others = trace.collectives:where "action ~= 'alltoallv'"
  return sent:sort("src", "dst"):with_note(left_out(others, "collectives other than alltoallv"))
end

---@param matrix lutra.Table # from `matrix`
---@return "bytes"|"messages" # the column to compare its pairs by: bytes, if those are all known and there are any
function mpi.measure_of(matrix)
  if matrix:value "count(not bytes) == 0 and sum(bytes) > 0" then
    return "bytes"
  end
  return "messages"
end

---@param sent lutra.Table # src, dst, messages, bytes
---@param senders lutra.Table # src, pattern
---@param patterns lutra.Table # pattern, dst, messages, bytes
---@return lutra.Table # those pairs, with their `pattern`, and what their alltoallv calls add
local function with_exchanges(sent, senders, patterns)
  return sent
    :join(senders, "src")
    :join(patterns:rename { calls = "messages", more = "bytes" }, { "pattern", "dst" })
    :with {
      "messages = messages + (calls or 0)",
      "bytes = if calls then bytes + more else bytes end",
    }
end

---The first sender of a pattern that sends nothing else to a rank is among as many as do, and one more.
---@param rows lutra.Table # of `exchange_patterns`, with how many senders are `taken` by other messages
---@param senders lutra.Table
---@param sent lutra.Table
---@return lutra.Table # with some `src`, that one among them
local function with_first_senders(rows, senders, sent)
  local numbered = senders:sort("src"):over("pattern", { "ts = count()", "dur = 1" })
  return rows
    :with({ "ts = 1", "dur = taken + 1" })
    :intersect(numbered, "pattern")
    :anti_join(sent, { "src", "dst" })
end

---The row of `matrix` that has the most bytes, or else messages, without making the others.
---@param trace lutra.Trace
---@return lutra.Table # one row, or none: src, dst, messages, bytes, the `measure`, and how many other pairs are `ties`
function mpi.heaviest_pair(trace)
  need_ranks(trace)
  local senders = trace:optional("exchange_senders", "src", "pattern")
  local patterns = trace:optional("exchange_patterns", "pattern", "dst", "messages", "bytes")
  local sent = with_exchanges(
    trace.messages:group({ "src", "dst" }, { "messages = count()", BYTES }),
    senders,
    patterns
  )
  local others = patterns
    :join(senders:group("pattern", "senders = count()"), "pattern")
    :join(sent:group({ "pattern", "dst" }, "taken = count()"), { "pattern", "dst" })
    :with({ "taken = taken or 0", "pairs = senders - taken" })
    :where "pairs > 0"
  local all = sent:with("pairs = 1"):concat(others)
  local measure = mpi.measure_of(all)
  local heaviest =
    all:where(measure .. " == $most", { most = all:value(("max(%s) or 0"):format(measure)) })
  return heaviest
    :where("src")
    :concat(with_first_senders(heaviest:where("not src"):drop "src", senders, sent))
    :sort("src", "dst")
    :head(1)
    :select(
      { "src", "dst", "messages", "bytes", "measure = $measure", "ties = $pairs - 1" },
      { measure = measure, pairs = heaviest:value "sum(pairs) or 0" }
    )
end

---@param bytes integer
---@return integer # the power of two that is at least that
local function size_class(bytes)
  local limit = math.min(bytes, 1)
  while limit < bytes do
    limit = limit * 2
  end
  return limit
end

---@param trace lutra.Trace
---@return lutra.Table # up_to, messages, bytes
function mpi.sizes(trace)
  need_ranks(trace)
  return trace.messages
    :map("bytes", "up_to:bytes", size_class)
    :group("up_to", { "messages = count()", BYTES })
    :sort "up_to"
end

---@param trace lutra.Trace
---@return lutra.Table # action, calls, bytes, flops
function mpi.collectives(trace)
  need_ranks(trace)
  return trace.collectives
    :group("action", { "calls = count()", BYTES, "flops = sum(flops) or 0" })
    :sort "-calls"
end

return mpi
