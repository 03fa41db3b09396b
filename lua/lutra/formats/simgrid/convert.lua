-- Writes a trace in the new format. The files are taken a few at a time, to bound the memory.
local check = require "lutra.formats.simgrid.check"
local dialects = require "lutra.formats.simgrid.dialects"
local findings = require "lutra.formats.simgrid.findings"
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local programs = require "lutra.formats.simgrid.program"
local rewritten = require "lutra.formats.simgrid.rewrite"
local steps = require "lutra.formats.simgrid.steps"

local convert = {}

convert.files = list.files

local LINE = lutra.template { by = "kept", cases = { [true] = "{new}" } }

-- Faults that leave a line with no right conversion. The others are the program's, and are kept.
local FATAL = { stray_wait = true, missing_argument = true, bad_argument = true, glued_line = true }

---@param found lutra.Table[] # findings
local function refuse_fatal(found)
  for _, rows in ipairs(found) do
    local fatal = rows:where("$fatal[kind]", { fatal = FATAL })
    if #fatal > 0 then
      lutra.fail(("%s:%d: %s"):format(fatal:get "file", fatal:get "line", fatal:get "message"))
    end
  end
end

---@alias lutra.RankSaver fun(file: lutra.RankFile, writer: lutra.Writer)

---@param batch lutra.RankBatch # of an old trace
---@param survey lutra.Survey
---@param save lutra.RankSaver
local function rewrite_batch(batch, survey, save)
  local rows = rewritten(batch, survey)
  for index, part in ipairs(batch.source:parts()) do
    save(batch.files[index], function(file)
      local own = rows
      if #batch.files > 1 then
        own = rows:where("rank == $rank", batch.files[index])
      end
      file:write "# version: 1.0\n"
      part:splice(file, own, LINE)
    end)
  end
end

---A new trace is checked, and written as it is.
---@param batch lutra.RankBatch
---@param dialect lutra.Dialect
---@param save lutra.RankSaver
local function copy_batch(batch, dialect, save)
  local program = programs.of_batch(batch, dialect)
  table.insert(batch.findings, check.faults(program))
  batch.findings = { check.findings(program, batch.findings, false) }
  for index, part in ipairs(batch.source:parts()) do
    save(batch.files[index], function(file)
      part:splice(file, batch.rows:head(0), lutra.template "")
    end)
  end
end

---One pass over all files.
---@param trace lutra.Trace
---@param survey lutra.Survey
---@param save lutra.RankSaver
---@return lutra.Table[] findings
---@return lutra.Tally
local function pass(trace, survey, save)
  local found, total = {}, nil
  for source, files in list.groups(trace) do
    local batch = steps.read(source, files)
    steps.inspect_endings(source, files, batch.findings)
    survey.dialect.ranks = steps.rank_count(list.files(trace), batch.actions)
    if survey.dialect.old then
      rewrite_batch(batch, survey, save)
    else
      copy_batch(batch, survey.dialect, save)
    end
    for _, rows in ipairs(batch.findings) do
      if #rows > 0 then
        table.insert(found, rows:group { "kind", "file", "line", "message" })
      end
    end
    total = steps.add_tally(total, batch.tally)
  end
  return found, assert(total)
end

---The first files that prove a dialect decide for the whole trace.
---@param trace lutra.Trace
---@return lutra.Evidence?
local function first_evidence(trace)
  local found
  for source, files in list.groups(trace) do
    local evidence = dialects.evidence(source, steps.read(source, files).rows)
    if evidence == "old" or evidence == "new" then
      return evidence
    end
    found = found or evidence
  end
  return found
end

-- Raised to discard the files of a pass, and start another.
local AGAIN = {}

---Writes the trace into a folder, whole or not at all. What a later file teaches may change an
---earlier one, and then all is done again.
---@param trace lutra.Trace
---@param folder string
---@param names table<lutra.RankFile, string> # in the folder
---@param finish fun(save: fun(name: string, writer: lutra.Writer))
function convert.into(trace, folder, names, finish)
  local old = dialects.is_old(trace, trace.options.dialect or first_evidence(trace))
  local survey =
    { dialect = { old = old, ranks = 0 }, tagged = {}, fixed = {}, empty = {}, news = 0 }
  local found, tally
  repeat
    local known = survey.news
    local ok, failure = pcall(lutra.save_all, folder, function(save)
      found, tally = pass(trace, survey, function(file, writer)
        save(names[file], writer)
      end)
      if survey.news > known and (next(survey.tagged) or survey.zero or survey.dialect.padded) then
        error(AGAIN)
      end
      if old then
        refuse_fatal(found)
      end
      finish(save)
    end)
    if not ok and failure ~= AGAIN then
      error(failure, 0)
    end
  until ok
  trace:count_lines(tally, { ends_whole = true })
  for _, rows in ipairs(found) do
    findings.report(trace, rows)
  end
end

return convert
