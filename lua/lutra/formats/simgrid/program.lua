-- The steps of all ranks, as one number each, and what each distinct step says. The text is read a chunk at
-- a time and not kept, so the file and line of a step are found by reading its chunk again.
local dialects = require "lutra.formats.simgrid.dialects"
local findings = require "lutra.formats.simgrid.findings"
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local parsing = require "lutra.formats.simgrid.lines"
local steps = require "lutra.formats.simgrid.steps"

---@class lutra.Program
---@field steps lutra.Table # `step`: for each line but the computes, its row in `lines`
---@field lines lutra.Table # step, rank, text, the `times` that it comes, and its action's arguments
---@field actions lutra.Action[]
---@field dialect lutra.Dialect
---@field placed fun(rows: lutra.Table): lutra.Table # adds the `file` and `line` of each `row` of the steps
---@field findings lutra.Table[] # about the text itself
---@field computed? lutra.Table # rank, count and flops of the computes

local program = {}

local CHUNK_BYTES = 3 << 19

---@param rows lutra.Table # rank and text, and `times` if a row stands for several lines
---@param taken integer # the numbers start after this one
---@return lutra.Table steps
---@return lutra.Table lines # step, rank, text and times, in order of first appearance
local function numbered(rows, taken)
  local lines
  local all = rows:per({ "rank", "text" }, function(distinct)
    lines = distinct:select({ "step = row() + $taken", "rank", "text" }, { taken = taken })
    return lines:select "step"
  end)
  local counted = "times = count()"
  if rows:has "times" then
    counted = "times = sum(times)"
  end
  return all:select "step", lines:beside(all:group("step", counted):select "times")
end

---@param rows lutra.Table
---@return lutra.Table # which does not keep the table that the rows were chosen from in memory
local function copy_of(rows)
  return rows:concat(rows:head(0))
end

---@param parts lutra.Table[]
---@return lutra.Table
local function end_to_end(parts)
  return parts[1]:concat(table.unpack(parts, 2))
end

---Each chunk has numbered its own distinct lines. This gives equal lines of all chunks one number.
---@param own_steps lutra.Table
---@param own_lines lutra.Table
---@return lutra.Table steps
---@return lutra.Table lines
local function renumbered(own_steps, own_lines)
  local numbers, lines = numbered(own_lines, 0)
  return own_steps:select("own = step"):join(numbers:with "own = row()", "own"):select "step", lines
end

---@param rows lutra.Table # with `raw`
---@param wanted lutra.Table # with `row`, each once
---@param before integer # how many rows of the steps come before these
---@return lutra.Table # row, file and line of those that are wanted
local function places_among(rows, wanted, before)
  return rows
    :select({ "row = row() + $before" }, { before = before })
    :semi_join(wanted, "row")
    :select("row", "file = file(raw)", "line = line(raw)")
    :drop "raw"
end

---@param trace lutra.Trace
---@param counts integer[] # of the steps in each chunk
---@param wanted lutra.Table # `row`, each once and ascending
---@return lutra.Table # row, file and line
local function places_in_chunks(trace, counts, wanted)
  local found, index, before, passed = {}, 0, 0, 0
  for source, files in list.groups(trace) do
    for chunk in source:pieces(CHUNK_BYTES) do
      index = index + 1
      local last = before + (counts[index] or 0)
      if passed < #wanted and wanted:get("row", passed + 1) <= last then
        local own =
          wanted:tail(#wanted - passed):head(last - before):where("row <= $last", { last = last })
        table.insert(found, places_among(steps.read(chunk, files, true).rows, own, before))
        passed = passed + #own
      end
      before = last
    end
  end
  return end_to_end(found)
end

---@param find fun(wanted: lutra.Table): lutra.Table
---@return fun(rows: lutra.Table): lutra.Table
local function placing(find)
  return function(rows)
    if #rows == 0 then
      return rows:ensure("file", "line")
    end
    return rows:join(find(rows:group("row"):sort "row"), "row")
  end
end

---The program of files that are in memory.
---@param batch lutra.RankBatch
---@param dialect lutra.Dialect
---@return lutra.Program
function program.of_batch(batch, dialect)
  local all, distinct = numbered(batch.rows, 0)
  local lines, actions = parsing.with_arguments(distinct, dialect)
  return {
    steps = all,
    lines = lines,
    actions = actions,
    dialect = dialect,
    findings = batch.findings,
    placed = placing(function(wanted)
      return places_among(batch.rows, wanted, 0)
    end),
  }
end

---The totals so far come first, so that flops are added in the order of their lines.
---@param computed? lutra.Table
---@param batch lutra.RankBatch
---@return lutra.Table
local function with_computes(computed, batch)
  local computes = batch.actions:where("flops"):select("rank", "flops"):drop "raw"
  computes = computes:with "count = 1"
  if computed then
    computes = computed:concat(computes)
  end
  return computes:group("rank", { "count = sum(count)", "flops = sum(flops)" })
end

---@class lutra.RankText
---@field steps lutra.Table
---@field lines lutra.Table
---@field counts integer[] # of the steps in each chunk
---@field computed lutra.Table
---@field findings lutra.Table[]
---@field start lutra.Source # of the first file

---@param trace lutra.Trace
---@return lutra.RankText
local function read_text(trace)
  local text, own_steps, own_lines, tally = { counts = {}, findings = {} }, {}, {}, nil
  local taken = 0
  local function add(batch)
    local all, lines = numbered(batch.rows:drop "raw", taken)
    taken = taken + #lines
    table.insert(own_steps, all)
    table.insert(own_lines, copy_of(lines))
    text.computed, tally = with_computes(text.computed, batch), steps.add_tally(tally, batch.tally)
    table.move(batch.findings, 1, #batch.findings, #text.findings + 1, text.findings)
  end
  for source, files in list.groups(trace) do
    text.start = text.start or source
    steps.inspect_endings(source, files, text.findings)
    for chunk in source:pieces(CHUNK_BYTES) do
      add(steps.read(chunk, files, true))
      table.insert(text.counts, #own_steps[#own_steps])
    end
  end
  if #own_steps == 0 then
    add(steps.read(text.start, list.files(trace), true))
  end
  trace:count_lines(tally --[[@as lutra.Tally]], { ends_whole = true }) -- each file's end has a finding of its own
  local all = end_to_end(own_steps)
  own_steps = {} -- so that their memory serves again
  text.steps, text.lines = renumbered(all, end_to_end(own_lines))
  return text
end

---@type fun(trace: lutra.Trace): lutra.Program
program.read = lutra.cached(function(trace)
  local text = read_text(trace)
  for _, rows in ipairs(text.findings) do
    findings.report(trace, rows)
  end
  local distinct, counts = text.lines, text.counts
  local old =
    dialects.is_old(trace, trace.options.dialect or dialects.evidence(text.start, distinct))
  local dialect =
    { old = old, ranks = steps.rank_count(list.files(trace), distinct:concat(text.computed)) }
  local lines, actions = parsing.with_arguments(distinct, dialect)
  if parsing.are_padded(actions) then
    dialect.padded = true
    lines, actions = parsing.with_arguments(distinct, dialect)
  end
  if old and #lines:where "class == 'sendrecv'" > 0 then
    trace:report {
      kind = "doubtful_peers",
      message = "SimGrid 3.18 and 3.19 wrote the peers of sendRecv one too high, "
        .. "which the lines do not show; check them",
    }
  end
  return {
    steps = text.steps,
    lines = lines,
    actions = actions,
    dialect = dialect,
    findings = text.findings,
    computed = text.computed,
    placed = placing(function(wanted)
      return places_in_chunks(trace, counts, wanted)
    end),
  }
end)

---@param whole lutra.Program
---@param lines lutra.Table # with `step`, each once
---@return lutra.Table # with a `row` for each time that a step comes
function program.each_time(whole, lines)
  if #lines == 0 then
    return lines:ensure "row"
  end
  return whole.steps:select("row = row()", "step"):semi_join(lines, "step"):join(lines, "step")
end

---@param whole lutra.Program
---@param lines lutra.Table # with `step`, each once
---@return lutra.Table # with the `row` at which each first comes
function program.first_time(whole, lines)
  return program.each_time(whole, lines):distinct "step"
end

---Every line that a rank acts on, read again.
---@param trace lutra.Trace
---@return lutra.Table # rank, line, text and flops
function program.all_lines(trace)
  local parts = {}
  for source, files in list.groups(trace) do
    table.insert(parts, steps.read(source, files, true).actions:with "line = line(raw)")
  end
  return end_to_end(parts)
end

return program
