-- Reads files' lines into steps: every action but `compute`, which neither changes nor blocks.
local findings = require "lutra.formats.simgrid.findings"
local lutra = require "lutra"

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
---@param found lutra.Table[] # gains the findings about the files' ends
function steps.inspect_endings(source, files, found)
  for index, part in ipairs(source:parts()) do
    local _, cut = part:whole_lines()
    if #part == 0 then
      table.insert(
        found,
        findings.of_file(files[index].path, "empty_file", "the rank's file is empty")
      )
    elseif cut then
      table.insert(found, findings.at(cut, "unterminated", "warning", UNTERMINATED))
    end
  end
end

---Negative flops are a fault, and only a step can have one. So such a compute is read again, as a step.
---@param source lutra.Source
---@return lutra.Table # rank, text and flops
---@return lutra.Tally
local function with_flops(source)
  local rows, tally = source:match(STEPS_AND_COMPUTES, { quiet = true })
  if #rows:where "flops < 0.0" > 0 then
    local as_steps = rows:select("line = if flops < 0 then raw end"):match("line", lutra.rule(STEP))
    rows = rows
      :beside(as_steps:select "step_text = text")
      :with { "text = text or step_text", "flops = if not text then flops end" }
  end
  return rows:select("rank", "text", "flops"), tally
end

local NO_ACTION = "the line is no rank's action"
local OTHER_RANK = "replay skips the line: it is in another rank's file"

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
  local skipped, found = rows:where "not own", {}
  if #skipped > 0 then
    found = {
      findings.at(skipped:where "not rank", "not_an_action", "warning", NO_ACTION),
      findings.at(skipped:where "rank", "other_rank", "warning", OTHER_RANK),
    }
    rows = rows:where "own"
  end
  local batch = { files = files, source = source, tally = tally, findings = found }
  if with_computes then
    batch.actions = rows:select("rank", "text", "flops")
    batch.rows = rows:where("text"):select("rank", "text")
  else
    batch.actions = rows:select("rank", "text")
    batch.rows = batch.actions
  end
  return batch
end

---@param total? lutra.Tally
---@param tally lutra.Tally
---@return lutra.Tally # of both; it may be either, changed
function steps.add_tally(total, tally)
  if not total then
    return tally
  end
  local kept = tally
  if total.first_rejected then
    kept = total
  end
  for _, fate in ipairs { "used", "ignored", "rejected" } do
    kept[fate] = total[fate] + tally[fate]
  end
  return kept
end

---@param files lutra.RankFile[] # all of the trace's
---@param ranks lutra.Table # with the `rank` of each line, or of each distinct one
---@return integer
function steps.rank_count(files, ranks)
  if files[1].rank then
    return #files
  end
  return ranks:value "max(rank) + 1" or 1
end

return steps
