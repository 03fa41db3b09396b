-- Reads files' lines into steps: every action but `compute`, which neither changes nor blocks.
local lutra = require "lutra"
local parse = require "lutra.formats.simgrid.parse"

local steps = {}

local STEP = "{?p?}{rank:id} {text}"
local OTHER_LINES =
  { { "step", STEP }, { "comment", "#{_:rest}", ignore = true }, { "other", "{_:rest}" } }

local STEPS = lutra.rule {
  { "compute", "{rank:id} compute {_:[%d]}", ignore = true },
  { "compute", "{rank:id} compute {_:[%d]}{?.{_:[%d]}?}{?e{?+?}{_:[%d]}?}", ignore = true },
  table.unpack(OTHER_LINES),
}
local STEPS_AND_COMPUTES =
  lutra.rule { { "compute", "{?p?}{rank:id} compute {flops:float}" }, table.unpack(OTHER_LINES) }

---@class lutra.RankBatch
---@field files lutra.RankFile[]
---@field source lutra.Source
---@field rows lutra.Table # rank and text
---@field actions lutra.Table # the same; and if they were asked for, the computes, with `flops` and no text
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
---@param findings lutra.Table[] # gains those of the files' ends
function steps.inspect_endings(source, files, findings)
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

---Negative flops are a fault, which only a step can have.
---@param source lutra.Source
---@return lutra.Table # rank, text and flops
---@return lutra.Tally
local function with_flops(source)
  local rows, tally = source:match(STEPS_AND_COMPUTES, { quiet = true })
  if #rows:where "flops < 0.0" > 0 then
    local spelled = rows:select("line = flops < 0 and raw"):match("line", lutra.rule(STEP))
    rows = rows
      :beside(spelled:select "spelled = text")
      :with { "text = text or spelled", "flops = not text and flops" }
  end
  return rows:select("rank", "text", "flops"), tally
end

---@param source lutra.Source # all of the files, or whole lines of them
---@param files lutra.RankFile[]
---@param with_computes? boolean
---@return lutra.RankBatch
function steps.read(source, files, with_computes)
  local rows, tally
  if with_computes then
    rows, tally = with_flops(source)
  else
    rows, tally = source:match(STEPS, { quiet = true })
  end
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
  local actions = rows:select("rank", "text", with_computes and "flops" or nil)
  return {
    files = files,
    source = source,
    actions = actions,
    rows = (with_computes and actions:where "text" or actions):select("rank", "text"),
    tally = tally,
    findings = findings,
  }
end

---@param total? lutra.Tally
---@param tally lutra.Tally
---@return lutra.Tally # of both; it may be either, changed
function steps.add_tally(total, tally)
  if not total then
    return tally
  end
  local kept = total.first_rejected and total or tally
  for _, fate in ipairs { "used", "ignored", "rejected" } do
    kept[fate] = total[fate] + tally[fate]
  end
  return kept
end

---@param source lutra.Source # that starts with a file
---@param rows lutra.Table # text, and `times` if a row stands for several lines
---@return "old"|"new"|"either"|nil
local function evidence(source, rows)
  if source:parts()[1]:bytes(1, 64):find "^%s*# version: " then
    return "new"
  end
  local votes = { old = 0, new = 0, either = 0, none = 0 }
  for _, text, count in
    rows:group("text", rows:has "times" and "n = sum(times)" or "n = count()"):rows()
  do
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
---@param more fun(): lutra.Source?, lutra.Table? # gives the next files, as `evidence` takes them
---@return boolean
function steps.is_old(trace, more)
  local found, doubt = trace.options.dialect, false
  while found ~= "old" and found ~= "new" do
    local source, rows = more()
    if not (source and rows) then
      trace:report {
        kind = "assumed_old",
        message = "its lines fit both formats, and are read as old; if they are new, give --dialect new",
        count = doubt and 1 or 0,
      }
      return true
    end
    found = evidence(source, rows)
    doubt = doubt or found == "either"
  end
  return found == "old"
end

---@param trace lutra.Trace
---@param ranks lutra.Table # with the `rank` of each line, or of each distinct one
---@return integer
function steps.rank_count(trace, ranks)
  return trace._files[1].rank and #trace._files or ranks:value "max(rank) + 1" or 1
end

return steps
