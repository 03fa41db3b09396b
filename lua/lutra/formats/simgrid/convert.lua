-- Writes a trace in the new format. The files are taken a few at a time, to bound the memory.
local check = require "lutra.formats.simgrid.check"
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local programs = require "lutra.formats.simgrid.program"
local rewritten = require "lutra.formats.simgrid.rewrite"
local steps = require "lutra.formats.simgrid.steps"

local convert = {}

---@param trace lutra.Trace
---@return lutra.RankFile[]
function convert.files(trace)
  return trace._files
end

local LINE = lutra.template { by = "kept", cases = { [true] = "{new}" } }

-- Faults that leave a line with no right conversion. The others are the program's, and are kept.
local FATAL = { stray_wait = true, missing_argument = true, bad_argument = true, glued_line = true }

---@param findings lutra.Table[]
local function refuse_fatal(findings)
  for _, rows in ipairs(findings) do
    local first = #rows > 0 and rows:where("$fatal[kind]", { fatal = FATAL }):head(1):records()[1]
    if first then
      lutra.fail(("%s:%d: %s"):format(first.file, first.line, first.message))
    end
  end
end

---Writes each file of a batch.
---@param batch lutra.RankBatch
---@param survey lutra.Survey
---@param save fun(file: lutra.RankFile, writer: lutra.Writer)
local function write_batch(batch, survey, save)
  local rows
  if survey.dialect.old then
    rows = rewritten(batch, survey)
  else
    local program = programs.of_batch(batch, survey.dialect)
    batch.findings[#batch.findings + 1] = check.faults(program)
    batch.findings = { check.findings(program, batch.findings, false) }
  end
  for index, part in ipairs(batch.source:parts()) do
    local rank = #batch.files > 1 and batch.files[index].rank
    save(batch.files[index], function(file)
      if rows then
        file:write "# version: 1.0\n"
        part:splice(file, rank and rows:where("rank == $rank", { rank = rank }) or rows, LINE)
      else
        part:splice(file, batch.rows:head(0), lutra.template "")
      end
    end)
  end
end

---One pass over all files.
---@param trace lutra.Trace
---@param survey lutra.Survey
---@param save fun(file: lutra.RankFile, writer: lutra.Writer)
---@return lutra.Table[] findings
---@return lutra.Tally
local function pass(trace, survey, save)
  local findings, total = {}, nil
  for source, files in list.groups(trace) do
    local batch = steps.read(source, files)
    steps.inspect_endings(source, files, batch.findings)
    survey.dialect.ranks = steps.rank_count(trace, batch.actions)
    write_batch(batch, survey, save)
    for _, rows in ipairs(batch.findings) do
      if #rows > 0 then
        findings[#findings + 1] = rows:group { "kind", "file", "line", "message" }
      end
    end
    total = steps.add_tally(total, batch.tally)
  end
  return findings, assert(total)
end

local AGAIN = {}

---Writes the trace into a folder, whole or not at all. What a later file teaches may change an
---earlier one, and then all is done again.
---@param trace lutra.Trace
---@param folder string
---@param names table<lutra.RankFile, string> # in the folder
---@param finish fun(save: fun(name: string, writer: lutra.Writer))
function convert.into(trace, folder, names, finish)
  local next_group = list.groups(trace)
  local old = steps.is_old(trace, function()
    local source, files = next_group()
    return source, source and steps.read(source, files).rows
  end)
  local survey =
    { dialect = { old = old, ranks = 0 }, tagged = {}, fixed = {}, empty = {}, news = 0 }
  local findings, tally
  repeat
    local known = survey.news
    local ok, failure = pcall(lutra.save_all, folder, function(save)
      findings, tally = pass(trace, survey, function(file, writer)
        save(names[file], writer)
      end)
      if survey.news > known and (next(survey.tagged) or survey.zero or survey.dialect.padded) then
        error(AGAIN)
      end
      refuse_fatal(old and findings or {})
      finish(save)
    end)
    if not ok and failure ~= AGAIN then
      error(failure, 0)
    end
  until ok
  trace:count_lines(tally, { ends_whole = true })
  for _, rows in ipairs(findings) do
    steps.report(trace, rows)
  end
end

return convert
