-- Reads files' lines into steps: every action but `compute`, which neither changes nor blocks.
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local parse = require "lutra.formats.simgrid.parse"

local steps = {}

---@param ignore boolean # the lines that only compute
---@return lutra.Rule
local function line_rule(ignore)
  return lutra.rule {
    { "compute", "{rank:id} compute {_:[%d]}", ignore = ignore },
    { "compute", "{rank:id} compute {_:[%d]}{?.{_:[%d]}?}{?e{?+?}{_:[%d]}?}", ignore = ignore },
    { "step", "{?p?}{rank:id} {text}" },
    { "comment", "#{_:rest}", ignore = true },
    { "other", "{_:rest}" },
  }
end

local STEPS, STEPS_AND_COMPUTES = line_rule(true), line_rule(false)

---@class lutra.RankBatch
---@field files lutra.RankFile[]
---@field source lutra.Source
---@field rows lutra.Table # rank and text
---@field actions lutra.Table # the same, and the computes with no text, if they were asked for
---@field tally lutra.Tally
---@field findings lutra.Table[]

---@param rows lutra.Table # with `raw`
---@param kind string
---@param severity string
---@param message string
---@return lutra.Table
function steps.findings(rows, kind, severity, message)
  local values = { kind = kind, severity = severity, message = message }
  return rows:select({
    "kind = $kind",
    "severity = $severity",
    "file = file(raw)",
    "line = line(raw)",
    "message = $message",
  }, values)
end

---@param path string
---@param kind string
---@param message string
---@return lutra.Table
function steps.file_finding(path, kind, message)
  local rows =
    lutra.builder { "kind:text", "severity:text", "file:text", "line:int", "message:text" }
  rows:add(kind, "warning", path, 1, message)
  return rows:finish()
end

-- The findings whose lines are left out.
local REJECTING = { not_an_action = true, other_rank = true }

---Makes a warning of each kind of finding.
---@param trace lutra.Trace
---@param findings lutra.Table
---@param prefix? string # of the message
function steps.report(trace, findings, prefix)
  local columns = {
    "count = count()",
    "file = first(file)",
    "line = first(line)",
    "message = $prefix .. first(message)",
  }
  for _, found in ipairs(findings:group("kind", columns, { prefix = prefix or "" }):records()) do
    if REJECTING[found.kind] then
      trace:reject(findings:where("kind == $kind", found), found)
    else
      trace:report(found)
    end
  end
end

---Whether each row is in its rank's file. Replay passes over those that are not.
---@param rows lutra.Table
---@param files lutra.RankFile[]
---@return lutra.Table
local function with_ownership(rows, files)
  if not files[1].rank then
    return rows:with "own = rank ~= nil"
  elseif #files == 1 then
    return rows:with({ own = "rank == $rank" }, files[1])
  end
  local owners = {}
  for _, file in ipairs(files) do
    owners[file.path] = file.rank
  end
  return rows:with({ own = "rank == $owners[file(raw)]" }, { owners = owners })
end

local UNTERMINATED = "the last line has no newline, so replay ignores it; it may be cut"

---@param source lutra.Source
---@param files lutra.RankFile[]
---@param findings lutra.Table[]
local function inspect_endings(source, files, findings)
  for index, part in ipairs(source:parts()) do
    local _, cut = part:whole_lines()
    if #part == 0 then
      findings[#findings + 1] =
        steps.file_finding(files[index].path, "empty_file", "the rank's file is empty")
    elseif cut then
      findings[#findings + 1] = steps.findings(cut, "unterminated", "warning", UNTERMINATED)
    end
  end
end

---@param trace lutra.Trace
---@param files lutra.RankFile[]
---@param with_computes? boolean
---@return lutra.RankBatch
function steps.read(trace, files, with_computes)
  local source = list.open(trace, files)
  local rows, tally = source:match(with_computes and STEPS_AND_COMPUTES or STEPS, { quiet = true })
  rows = with_ownership(rows, files)
  local strays, findings = rows:where "not own", {}
  if #strays > 0 then
    local skipped = "replay skips the line: it is in another rank's file"
    findings[1] = steps.findings(
      strays:where "not rank",
      "not_an_action",
      "warning",
      "the line is no rank's action"
    )
    findings[2] = steps.findings(strays:where "rank", "other_rank", "warning", skipped)
    rows = rows:where "own"
  end
  inspect_endings(source, files, findings)
  rows = rows:select("rank", "text")
  return {
    files = files,
    source = source,
    actions = rows,
    rows = with_computes and rows:where "text" or rows,
    tally = tally,
    findings = findings,
  }
end

---@param batch lutra.RankBatch
---@return "old"|"new"|"either"|nil
local function evidence(batch)
  if batch.source:parts()[1]:bytes(1, 64):find "^%s*# version: " then
    return "new"
  end
  local votes = { old = 0, new = 0, either = 0, none = 0 }
  for _, text, count in batch.rows:group("text", "n = count()"):rows() do
    local vote = parse.evidence(text) or "none"
    votes[vote] = votes[vote] + count
  end
  if votes.new > votes.old then
    return "new"
  elseif votes.old > 0 then
    return "old"
  end
  return votes.either > 0 and "either" or nil
end

---Old or new is told for the whole trace, by the first files that prove it.
---@param trace lutra.Trace
---@param batches fun(): lutra.RankBatch?
---@return boolean
function steps.is_old(trace, batches)
  local found, doubt = trace.options.dialect, false
  while found ~= "old" and found ~= "new" do
    local batch = batches()
    if not batch then
      trace:report {
        kind = "assumed_old",
        message = "its lines fit both formats, and are read as old; if they are new, give --dialect new",
        count = doubt and 1 or 0,
      }
      return true
    end
    found = evidence(batch)
    doubt = doubt or found == "either"
  end
  return found == "old"
end

---@param trace lutra.Trace
---@param batch lutra.RankBatch
---@return integer
function steps.rank_count(trace, batch)
  return batch.files[1].rank and #trace._files or batch.actions:value "max(rank) + 1" or 1
end

---Adds `action`, a row's place in the list that is the second result.
---@param rows lutra.Table # rank and text
---@param dialect lutra.Dialect
---@return lutra.Table
---@return lutra.Action[]
function steps.parsed(rows, dialect)
  local actions = {}
  rows = rows:map({ "text", dialect.padded and "rank" or nil }, "action:int", function(text, rank)
    actions[#actions + 1] = parse.action(text, dialect, rank)
    return #actions
  end)
  return rows, actions
end

---@param rows lutra.Table # with `action`
---@param actions lutra.Action[]
---@return lutra.Table? # findings, if there are any
function steps.faults(rows, actions)
  for _, action in ipairs(actions) do
    if action.fault then
      return rows
        :map("action", { "kind:text", "severity:text", "message:text" }, function(index)
          return table.unpack(actions[index].fault or {})
        end)
        :where("kind")
        :select("kind", "severity", "file = file(raw)", "line = line(raw)", "message")
    end
  end
end

---@param actions lutra.Action[]
---@return boolean
function steps.is_padded(actions)
  for _, action in ipairs(actions) do
    if action.is_padded then
      return true
    end
  end
  return false
end

return steps
