-- What would go wrong in a replay, as findings.
local grammar = require "lutra.formats.simgrid.grammar"
local lutra = require "lutra"
local moves = require "lutra.formats.simgrid.moves"
local programs = require "lutra.formats.simgrid.program"
local requests = require "lutra.formats.simgrid.requests"

local check = {}

local CYCLE_SHOWN = 16
local WILD = { any_source = grammar.ANY_SOURCE, any_tag = grammar.ANY_TAG }

---@param program lutra.Program
---@param buffered integer
---@return lutra.Table # the outcomes, with what their move and their `other_` move say
local function rehearsed(program, buffered)
  local made = moves.of_replay(program, buffered)
  local own = made:select(
    "move = row()",
    "does",
    "name",
    "rank",
    "src",
    "dst",
    "tag",
    "label",
    "size",
    "room",
    "code"
  )
  local other = made:select {
    "other_move = row()",
    "other_rank = rank",
    "other_label = label",
    "other_room = room",
    "other_code = room_code",
  }
  return lutra
    .rehearse(program.steps, made, program.dialect.ranks)
    :join(own, "move")
    :join(other, "other_move")
end

---@param ranks integer[] # that are stuck
---@param awaited table<integer, integer|false> # by each of those
---@return table<integer, string> # for each rank that is in a cycle of waiting, that cycle in words
local function cycles_of(ranks, awaited)
  local cycles, visited = {}, {}
  for _, start in ipairs(ranks) do
    local path, rank = {}, start ---@type integer[], any
    while awaited[rank] ~= nil and not visited[rank] do
      path[#path + 1], visited[rank] = rank, { start, #path + 1 }
      rank = awaited[rank]
    end
    local first = visited[rank] and visited[rank][1] == start and visited[rank][2] or #path + 1
    local last = math.min(#path, first + CYCLE_SHOWN - 1)
    local shown = table.concat(path, " -> ", first, last) .. (last < #path and " -> ..." or "")
    for at = first, #path do
      cycles[path[at]] = ("%s -> %d"):format(shown, rank)
    end
  end
  return cycles
end

local STUCK = {
  "has_finished = awaited and not (awaited in $stuck)",
  "whom = awaited and 'rank ' .. awaited .. (has_finished and ', which has finished' or '') or 'any rank'",
  "message = 'rank ' .. rank .. ' is stuck in ' .. name .. ', waiting for ' .. whom",
  "message = message .. ('; the cycle is ' .. cycle or '')",
}

---@param outcomes lutra.Table
---@return lutra.Table # the ranks that are left waiting, with a `message`, and their `cycle` if they are in one
local function stuck_in(outcomes)
  local stuck, awaited = outcomes:where "outcome == 'stuck'", {}
  for _, rank, peer in stuck:rows("rank", "awaited") do
    awaited[rank] = peer or false
  end
  local ranks = stuck:values "rank"
  return stuck:map("rank", "cycle:text", cycles_of(ranks, awaited)):with(STUCK, { stuck = ranks })
end

local CHANNEL = { "sender", "receiver", "tag" }

---After a deadlock, a message may only seem alone because its other end was never reached.
---@param unmet lutra.Table # with the CHANNEL and `sign`
---@param lines lutra.Table
---@return lutra.Table # those of which the whole trace has too many
local function surely_unmet(unmet, lines)
  local sends = lines:where("dst"):select("sender = rank", "receiver = dst", "tag", "more = times")
  local receives =
    lines:where("src"):select("sender = src", "receiver = rank", "tag", "more = -times")
  local wild = lines:where("src == $any_source or tag == $any_tag", WILD):group "receiver = rank"
  return unmet
    :join(sends:concat(receives):group(CHANNEL, "surplus = sum(more)"), CHANNEL)
    :join(wild:with "has_wildcard = true", "receiver")
    :where "not has_wildcard and surplus * sign > 0"
end

local UNMET = {
  "sends = does == 'give'",
  "sign = sends and 1 or -1",
  "sender = sends and rank or src",
  "receiver = sends and dst or rank",
  "kind = sends and 'unmatched_send' or 'unmatched_receive'",
  "severity = sends and 'warning' or 'error'",
  "message = ((size or room) .. '' or 'the') .. ' bytes from rank ' .. sender .. ' to ' .. receiver",
  "message = message .. ' with tag ' .. tag .. (sends and ' are never received' or ' are never sent')",
}

local MISFIT = {
  "kind = size > other_room and 'truncated' or 'type_mismatch'",
  "sizes = size .. ' bytes are sent into ' .. other_room",
  "types = 'type ' .. code .. ' is sent, and type ' .. other_code .. ' received'",
  "message = (kind == 'truncated' and sizes or types) .. ', from rank ' .. rank .. ' to ' .. other_rank",
}

local CLASH = {
  "kind = 'collective_mismatch'",
  "message = 'collective ' .. round .. ' is ' .. other_label .. ' on rank ' .. other_rank",
  "message = message .. ', and ' .. label .. ' on rank ' .. rank",
}

---@param rows lutra.Table # kind, message, row and other_row
---@return lutra.Table # an error at each of the two rows
local function at_both_ends(rows)
  local errors =
    rows:select("pair = row()", "row", "other_row", "kind", "severity = 'error'", "message")
  return errors:concat(errors:with "row = other_row"):sort "pair"
end

local NEEDS_BUFFERING = {
  "kind = 'needs_buffering'",
  "severity = 'warning'",
  "message = 'it passes only because small sends are buffered; without that, ' .. message",
}

local ANY_SOURCE = {
  "kind = 'any_source'",
  "severity = 'info'",
  "message = 'the rank receives from any source, so the outcome can depend on timing'",
}

---@param program lutra.Program
---@return lutra.Table[] # findings, each with a row of the steps
local function of_replay(program)
  local outcomes = rehearsed(program, grammar.BUFFERED)
  local stuck, unmet = stuck_in(outcomes), outcomes:where("outcome == 'unmet'"):with(UNMET)
  local wild = program.lines:where("src == $any_source", WILD):group("rank", "step = first(step)")
  local found = {
    at_both_ends(outcomes:where("outcome == 'misfit'"):with(MISFIT)),
    at_both_ends(outcomes:where("outcome == 'clash'"):with(CLASH)),
    stuck:with { "kind = 'deadlock'", "severity = 'error'" },
    #stuck > 0 and surely_unmet(unmet, program.lines) or unmet,
    programs.first_time(program, wild):with(ANY_SOURCE),
  }
  if #stuck == 0 and #unmet == 0 then
    found[#found + 1] = stuck_in(rehearsed(program, 0)):where("cycle"):with(NEEDS_BUFFERING)
  end
  return found
end

local FINDING = { "kind", "severity", "file", "line", "message" }

---@param program lutra.Program
---@return lutra.Table # the findings in single lines
function check.faults(program)
  local faulty = program.lines:where("fault"):select("step", "kind = fault", "severity", "message")
  return program.placed(programs.each_time(program, faulty)):select(FINDING)
end

---All the findings. The ranks are run only if the program is whole, and no line would stop replay.
---@param program lutra.Program
---@param more lutra.Table[] # findings that have their places
---@param is_whole boolean
---@return lutra.Table
function check.findings(program, more, is_whole)
  local parts = requests.findings(program)
  local is_run = is_whole and #program.lines:where "severity == 'error'" == 0
  for _, rows in ipairs(is_run and of_replay(program) or {}) do
    parts[#parts + 1] = rows
  end
  local noted = requests.missing_inits(program):select("row", "kind", "severity", "message")
  for _, rows in ipairs(parts) do
    noted = #rows > 0 and noted:concat(rows:select("row", "kind", "severity", "message")) or noted
  end
  local placed = {}
  for index, rows in ipairs(more) do
    placed[index] = rows:group(FINDING)
  end
  return program
    .placed(noted)
    :group(FINDING)
    :concat(table.unpack(placed))
    :group(FINDING)
    :sort("severity ~= 'error'", "file", "line", "kind")
end

return check
