-- Reads files' lines into steps: every action but `compute`, which neither changes nor blocks.
local list = require "lutra.formats.simgrid.list"
local lutra = require "lutra"
local parse = require "lutra.formats.simgrid.parse"

local steps = {}

local STEP = lutra.rule {
  { "compute", "{_:[%d]} compute {_:[%d]}", ignore = true },
  {
    "fractional compute",
    "{_:[%d]} compute {_:[%d]}{?.{_:[%d]}?}{?e{?+?}{_:[%d]}?}",
    ignore = true,
  },
  { "step", "{?p?}{rank:id} {text}" },
  { "comment", "#{_:rest}", ignore = true },
  { "other", "{_:rest}" },
}
local ANY_LINE = lutra.rule "{_:rest}"

---@class lutra.RankBatch
---@field files lutra.RankFile[]
---@field source lutra.Source
---@field rows lutra.Table # rank and text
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
    trace:report(found)
  end
end

---Whether each row is in its rank's file. Replay passes over those that are not.
---@param rows lutra.Table
---@param files lutra.RankFile[]
---@return lutra.Table
function steps.with_ownership(rows, files)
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

---@param trace lutra.Trace
---@param files lutra.RankFile[]
---@return lutra.RankBatch
function steps.read(trace, files)
  local source = list.open(trace, files)
  local rows, tally = source:match(STEP, { quiet = true })
  rows = steps.with_ownership(rows, files)
  local strays, findings = rows:where "not own", {}
  if #strays > 0 then
    findings[1] = steps.findings(
      strays:where "not rank",
      "not_an_action",
      "warning",
      "the line is no rank's action"
    )
    findings[2] = steps.findings(
      strays:where "rank",
      "other_rank",
      "warning",
      "replay skips the line: it is in another rank's file"
    )
    rows = rows:where "own"
  end
  for index, part in ipairs(source:parts()) do
    if #part == 0 then
      findings[#findings + 1] =
        steps.file_finding(files[index].path, "empty_file", "the rank's file is empty")
    end
    local tail = part:bytes(-1) ~= "\n" and part:bytes(-(1 << 12)):reverse():match "^[^\n]*" or ""
    if tail:find "%S" then
      local line = part:sub(-#tail):match(ANY_LINE, { quiet = true })
      findings[#findings + 1] = steps.findings(
        line,
        "unterminated",
        "warning",
        "the last line has no newline, so replay ignores it; it may be cut"
      )
    end
  end
  tally.unterminated, tally.explained = nil, #strays
  tally.used, tally.rejected = tally.used - #strays, tally.rejected + #strays
  return {
    files = files,
    source = source,
    rows = rows:select("rank", "text"),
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
  return votes.new > votes.old and "new"
    or votes.old > 0 and "old"
    or votes.either > 0 and "either"
    or nil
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
  return batch.files[1].rank and #trace._files or batch.rows:value "max(rank) + 1" or 1
end

---Adds `action`, a row's place in the list that is the second result, and notes the faults.
---@param batch lutra.RankBatch
---@param dialect lutra.Dialect
---@return lutra.Table
---@return lutra.Action[]
function steps.parsed(batch, dialect)
  local actions, any_fault = {}, false
  local rows = batch.rows:map(
    { "text", dialect.padded and "rank" or nil },
    "action:int",
    function(text, rank)
      local action = parse.action(text, dialect, rank)
      actions[#actions + 1] = action
      any_fault = any_fault or action.fault ~= nil
      return #actions
    end
  )
  if any_fault then
    batch.findings[#batch.findings + 1] = rows
      :map("action", { "kind:text", "severity:text", "message:text" }, function(index)
        return table.unpack(actions[index].fault or {})
      end)
      :where("kind")
      :select("kind", "severity", "file = file(raw)", "line = line(raw)", "message")
  end
  return rows, actions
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
