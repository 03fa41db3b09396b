-- The collectives of a job: how large they are, how long the ranks wait in them, and how fast they transfer.
local devices = require "lutra.analyses.devices"
local job = require "lutra.analyses.devices.job"
local lutra = require "lutra"
local ranks = require "lutra.analyses.devices.ranks"
local validate = require "lutra.analyses.common.validate"

local collectives = {}

-- The values of the option `by`.
collectives.ROWS = { "op", "rank", "step", "call", "unmatched" }

---@class lutra.MatchedJob
---@field all lutra.Rank[]
---@field lack? string # why some rank is not among them
---@field calls lutra.Table # each rank's part in each collective
---@field chosen lutra.Table # those of the matches that the options choose on any rank

---@param traces lutra.Trace|lutra.TraceOrPath[]
---@return lutra.TraceOrPath[] # one for each rank
---@return string? # why some rank is not among them
local function ranks_in(traces)
  if not getmetatable(traces) then
    return traces --[[@as lutra.TraceOrPath[] ]]
  end
  local trace = traces --[[@as lutra.Trace]]
  local working, lack = job.working_ranks(trace)
  if #working == 0 then
    return { trace }
  end
  return working, lack
end

---@param traces lutra.Trace|lutra.TraceOrPath[]
---@param options lutra.Options
---@return lutra.MatchedJob
local function matched_job(traces, options)
  local all, list, lack = {}, ranks_in(traces)
  for number, given in ipairs(list) do
    local trace = job.opened(given, options)
    devices.work(trace)
    all[number] = ranks.of(trace, options)
  end
  local calls = ranks.matched(all)
  if #calls == 0 then
    lutra.fail(
      all[1].name
        .. " has no kernel that is known to be a collective; lutra top --kernels lists its work"
    )
  end
  local chosen = calls:semi_join(calls:where "is_chosen", "match")
  return { all = all, lack = lack, calls = calls, chosen = chosen }
end

---@param found lutra.MatchedJob
---@return string? # how much communication is in no match, and why
local function note_on_unmatched(found)
  local left = found.calls:where "is_chosen and not match"
  if #left == 0 then
    return nil
  end
  local cause = ranks.mismatch(found.all)
  if cause then
    return ("No collective is matched, since %s."):format(cause)
  elseif not found.all[1].has_steps and #found.all == 1 then
    cause = "the trace has no steps and no other rank"
  elseif left:value "count(step)" == 0 then
    cause = "they were launched before the recording or outside every step"
  elseif left:value "count(step and group)" == 0 then
    cause = "they do not name their group of ranks"
  else
    cause = "the ranks differ in their operations, their sizes, or how many a step has"
  end
  local note = "Communication kernels that are not matched, since %s: %d, which take %s. "
    .. "--by unmatched lists them."
  return note:format(cause, #left, lutra.show(left:value "sum(dur)", left:unit "dur"))
end

---@param found lutra.MatchedJob
---@return string? # what follows from ranks that are missing in a match
local function note_on_missing(found)
  local matches = found.chosen:where("transfer"):distinct "match"
  local partial = matches:value "count(not (members >= size))"
  if partial == 0 then
    return nil
  end
  local cause = found.lack or ranks.incomplete(found.all)
  if not cause and matches:value "count(size)" < #matches then
    cause = "the files do not state the groups' sizes"
  elseif not cause then
    cause = "some ranks did not record them"
  end
  local note = "In %d of %d collectives, not every rank is known: %s. There, transfer may still hold a wait "
    .. "for another rank, so the true transfer may be shorter, and the wait and bandwidths greater."
  return note:format(partial, #matches, cause)
end

-- One row for each match, from those of its members.
local OF_MATCH = {
  "step = first(step)",
  "group = first(group)",
  "op = first(op)",
  "size = first(size)",
  "bytes = max(bytes)",
  "members = first(members)",
  "start = min(ts)",
  "total = sum(dur)",
  "transfer = first(transfer)",
  "last_rank = if members > 1 and transfer then first(if dur == least then rank end) end",
  "wait = sum(wait)",
}

---@param chosen lutra.Table
---@return lutra.Table
local function matches_of(chosen)
  return chosen:with("least = transfer"):group("match", OF_MATCH)
end

-- In 10^9 bytes a second, which is bytes a nanosecond. The bus bandwidth is what each link carries, as NCCL's tests
-- define it, and so can be compared with the hardware's.
local BANDWIDTHS = {
  "bandwidth = if op ~= 'barrier' then number(bytes) * (count / number(transfer)) end",
  "passes = if op == 'allreduce' then 2 else 1 end",
  "bus_bandwidth = bandwidth * passes * (size - 1) / size",
}
local UNITS = "Bandwidths are in GB/s."

---Gives the rows, and perhaps a note.
---@alias lutra.CollectiveList fun(found: lutra.MatchedJob): lutra.Table, any

---@type table<string, lutra.CollectiveList>
local LISTS = {}

function LISTS.op(found)
  local rows = matches_of(found.chosen)
    :group({ "op", "size", "bytes" }, {
      "count = count()",
      "complete = if count(members) > 0 then count(members >= size) end",
      "total = sum(total)",
      "transfer = sum(transfer)",
      "wait = sum(wait)",
    })
    :with(BANDWIDTHS)
  -- stylua: ignore
  rows = rows:select {
    "op", "size", "bytes", "count", "transfer", "wait", "bus_bandwidth", "bandwidth", "total", "complete",
  }
  return rows:sort "-total"
end

function LISTS.call(found)
  local rows = matches_of(found.chosen):with({ "ts = start", "count = 1" }):with(BANDWIDTHS)
  if not found.all[1].has_steps then
    rows = rows:with "step = null(0)"
  end
  -- stylua: ignore
  rows = rows:select {
    "ts", "step", "group", "op", "size", "bytes", "transfer", "wait", "bus_bandwidth", "last_rank", "members",
  }
  return rows:sort "ts"
end

---@param found lutra.MatchedJob
---@param keys string[]
---@return lutra.Table
---@return string
local function waits_by(found, keys)
  local waits, note = ranks.compared(found.all, found.calls, found.lack)
  local rows = found.calls:where("is_chosen"):join(waits:drop "wait", { "number", "step" })
  if not found.all[1].has_steps then
    rows = rows:with "step = null(0)"
  end
  rows = rows:group({ "number", table.unpack(keys) }, {
    "wait = sum(wait)",
    "straggler = count(straggler) > 0",
    "transfer = sum(transfer)",
    "total = sum(dur)",
    "count = count()",
  })
  return rows:sort(table.unpack(keys)):drop "number", note
end

function LISTS.unmatched(found)
  return found.calls
    :where("is_chosen and not match")
    :group({ "op", "size", "bytes" }, { "count = count()", "total = sum(dur)", "least = min(dur)" })
    :rename({ min = "least" })
    :sort "-total"
end

function LISTS.rank(found)
  return waits_by(found, { "rank" })
end

function LISTS.step(found)
  return waits_by(found, { "step", "rank" })
end

---@param traces lutra.Trace|lutra.TraceOrPath[] # a job or one of its ranks; or a list with a trace for each rank
---@param options? lutra.Options # `by` is one of ROWS; `where` is a condition on `device_work`
---@return lutra.Table
---@return lutra.Table # the kernels that are in no match, by operation and size
function collectives.list(traces, options)
  options = options or {}
  local by = validate.choice("by", options.by, collectives.ROWS)
  local found = matched_job(traces, options)
  local rows, note = LISTS[by](found)
  if by == "unmatched" then
    return rows, rows
  elseif
    rows:ensure("bus_bandwidth", "bandwidth"):value "count(bus_bandwidth or bandwidth)" > 0
  then
    note = UNITS
  end
  rows = rows:with_note(note):with_note(note_on_missing(found)):with_note(note_on_unmatched(found))
  return rows, (LISTS.unmatched(found))
end

return collectives
