local lutra = require "lutra"
local ranks = require "lutra.analyses.devices.ranks"
local usage = require "lutra.analyses.devices.usage"

---@param trace lutra.Trace
---@param options table
---@return lutra.Table
local function usage_of(trace, options)
  local work = trace:need("device_work", usage.NEEDS.what, usage.NEEDS.remedy)
  if options.by == "step" then
    local remedy = "mark them, as with the profiler's step() in PyTorch"
    trace:need(work:where "step", "steps that hold any work", remedy)
  end
  return usage.by(
    trace,
    options.by == "device" and { "device" } or { "device", options.by },
    options
  )
end

---What the notes say of all the traces.
---@class lutra.DeviceTotals
---@field other integer # the time of work whose kind is not known
---@field stepless integer # how many pieces of work are in no step
---@field caveat? string

---@param totals lutra.DeviceTotals # which gain the trace's
---@param trace lutra.Trace
---@param options table
local function add_to(totals, trace, options)
  local work = trace:narrow(trace.device_work, options)
  totals.other = totals.other
    + (work:where("kind == 'other'"):union("device"):value "sum(dur)" or 0)
  totals.stepless = totals.stepless + work:value "count(not step)"
  totals.caveat = totals.caveat or usage.caveat(trace)
end

---@param first lutra.Table
---@param second lutra.Table
---@return lutra.Table # end to end; a key that is a number in only one of them becomes text
local function together(first, second)
  if #first > 0 and #second > 0 and first:unit "busy" ~= second:unit "busy" then
    lutra.fail "only some of the traces count ticks of unknown length, so they cannot be compared"
  end
  for _, key in ipairs { "device", "stream" } do
    local as_text = ("%s = %s .. ''"):format(key, key)
    if
      first:has(key)
      and first:select(key):columns()[1].type ~= second:select(key):columns()[1].type
    then
      first, second = first:with(as_text), second:with(as_text)
    end
  end
  return first:concat(second)
end

---@param first lutra.Trace
---@param options table
---@param totals lutra.DeviceTotals
---@return lutra.Table # with each one's rank and trace, its wait in collectives, and whether it is the straggler
local function across_ranks(first, options, totals)
  local rows, all = nil, {}
  for number, given in ipairs { first, table.unpack(options.others) } do
    collectgarbage() -- each trace may take much of the memory
    local trace = type(given) == "string" and lutra.open(given, options) or given --[[@as lutra.Trace]]
    local own = usage_of(trace, options)
    all[number] = ranks.of(trace, options)
    add_to(totals, trace, options)
    local values = { number = number, rank = all[number].rank or -1, name = trace.name }
    own = own:with(
      { "number = $number", "rank = if $rank >= 0 then $rank end", "trace = $name" },
      values
    )
    rows = rows and together(rows, own) or own
  end
  ---@cast rows lutra.Table
  if options.by == "stream" then
    return rows:select("rank"):beside(rows:drop "number")
  end
  local waits, note = ranks.compared(all)
  local keys = options.by == "step" and { "number", "step" } or { "number" }
  local sums = waits:group(keys, { "straggler = count(straggler) > 0", "wait = sum(wait)" })
  rows = rows:join(sums, keys):with "straggler = straggler == true"
  rows = options.by == "step" and rows:sort("step", "rank") or rows:sort "rank"
  return rows:select("rank"):beside(rows:drop "number"):with_note(note)
end

---@param rows lutra.Table
---@param options table
---@param totals lutra.DeviceTotals
---@return lutra.Table
local function with_notes(rows, options, totals)
  local notes = { table.unpack(rows:notes()) }
  if totals.caveat then
    table.insert(notes, totals.caveat)
  else
    rows = rows:drop "not_traced"
  end
  if rows:value "sum(communication)" == 0 and not totals.caveat then
    table.insert(notes, "There is no communication, so none can be hidden behind compute.")
  end
  if rows:has "wait" and (options.from or options.to or options.where) then
    table.insert(
      notes,
      "wait and the straggler are of the whole steps that have any of the chosen work."
    )
  end
  if options.where then
    table.insert(
      notes,
      "busy counts only the chosen work, and idle is the time with no work at all."
    )
  end
  if options.by == "step" and totals.stepless > 0 then
    local note = "A row with no step holds the work that was launched before the recording "
      .. "or outside every step (pieces of work: %d)."
    table.insert(notes, note:format(totals.stepless))
  end
  if totals.other > 0 then
    local note = "The trace does not tell the kind of %s of the work, which counts only as busy."
    table.insert(notes, note:format(lutra.show(totals.other, rows:unit "busy")))
  end
  return rows:with({}):with_note(notes)
end

return lutra.command {
  summary = "How busy each accelerator was, and whether compute hides communication",
  group = "waits",
  description = "Give the traces of all of a job's ranks to get a row for each, and to have a straggler named.",
  needs = usage.NEEDS,
  common = { "from", "to", "where", "sort", top = 0 },
  -- stylua: ignore
  answer_columns = {
    "window", "busy", "idle", "compute", "communication", "overlap", "copy", "busy_share", "overlap_share",
    "span", "not_traced", "trace", "straggler", "wait",
  },
  options = {
    { "others", many = true, value = "TRACE", help = "the traces of the other ranks" },
    {
      "--by",
      choices = { "device", "step", "stream" },
      default = "device",
      help = "what a row is",
    },
  },
  run = function(trace, options)
    local totals = { other = 0, stepless = 0 }
    local rows
    if #options.others > 0 then
      rows = across_ranks(trace, options, totals)
    else
      rows = usage_of(trace, options)
      add_to(totals, trace, options)
    end
    return with_notes(rows, options, totals):arranged(options):top(options.top)
  end,
}
