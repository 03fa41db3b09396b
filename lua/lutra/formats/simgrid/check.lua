-- What would go wrong in a replay, as findings. The ranks' sends, receives and collectives are matched, without time.
local grammar = require "lutra.formats.simgrid.grammar"
local lutra = require "lutra"
local moves = require "lutra.formats.simgrid.moves"
local programs = require "lutra.formats.simgrid.program"
local requests = require "lutra.formats.simgrid.requests"

local check = {}

local CYCLE_SHOWN = 16
local WILDCARDS = { any_source = grammar.ANY_SOURCE, any_tag = grammar.ANY_TAG }

---@param program lutra.Program
---@param buffered integer
---@return lutra.Table # the outcomes, with what their move and their `other_` move say
local function matched(program, buffered)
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

---@param cycle integer[] # ranks, each of which waits for the next
---@return string # such as "0 -> 1 -> 0"
local function cycle_text(cycle)
  local shown = table.concat(cycle, " -> ", 1, math.min(#cycle, CYCLE_SHOWN))
  if #cycle > CYCLE_SHOWN then
    shown = shown .. " -> ..."
  end
  return ("%s -> %d"):format(shown, cycle[1])
end

---@param ranks integer[] # that are stuck
---@param awaited table<integer, integer> # by those that wait for one rank
---@return table<integer, string> # for each rank that is in a cycle of waiting, that cycle in words
local function cycles_of(ranks, awaited)
  local cycles, is_visited = {}, {}
  for _, start in ipairs(ranks) do
    local path, place_in_path, rank = {}, {}, start
    while awaited[rank] and not is_visited[rank] do
      table.insert(path, rank)
      is_visited[rank], place_in_path[rank] = true, #path
      rank = awaited[rank]
    end
    if place_in_path[rank] then -- the path has run into itself
      local cycle = table.move(path, place_in_path[rank], #path, 1, {})
      local text = cycle_text(cycle)
      for _, member in ipairs(cycle) do
        cycles[member] = text
      end
    end
  end
  return cycles
end

local STUCK = {
  "whom = if awaited then 'rank ' .. awaited else 'any rank' end",
  "whom = if awaited and not (awaited in $stuck) then whom .. ', which has finished' else whom end",
  "message = 'rank ' .. rank .. ' is stuck in ' .. name .. ', waiting for ' .. whom",
  "message = if cycle then message .. '; the cycle is ' .. cycle else message end",
}

---@param outcomes lutra.Table
---@return lutra.Table # the ranks that are left waiting, with a `message`, and their `cycle` if they are in one
local function stuck_in(outcomes)
  local stuck, awaited = outcomes:where "outcome == 'stuck'", {}
  for _, rank, peer in stuck:rows("rank", "awaited") do
    awaited[rank] = peer
  end
  local ranks = stuck:values "rank"
  return stuck:map("rank", "cycle:text", cycles_of(ranks, awaited)):with(STUCK, { stuck = ranks })
end

local CHANNEL = { "sender", "receiver", "tag" }

---After a deadlock, a message may only seem alone because its other end was never reached.
---@param unmatched lutra.Table # with the CHANNEL, and whether it `is_send`
---@param lines lutra.Table
---@return lutra.Table # those of which the whole trace has too many
local function surely_unmatched(unmatched, lines)
  local sends = lines:where("dst"):select("sender = rank", "receiver = dst", "tag", "more = times")
  local receives =
    lines:where("src"):select("sender = src", "receiver = rank", "tag", "more = -times")
  local wildcards = lines:where("src == $any_source or tag == $any_tag", WILDCARDS)
  return unmatched
    :anti_join(wildcards, "receiver = rank")
    :join(sends:concat(receives):group(CHANNEL, "surplus = sum(more)"), CHANNEL)
    :where "if is_send then surplus > 0 else surplus < 0 end"
end

local UNMATCHED = {
  "is_send = does == 'give'",
  "sender = if is_send then rank else src end",
  "receiver = if is_send then dst else rank end",
  "kind = if is_send then 'unmatched_send' else 'unmatched_receive' end",
  "severity = if is_send then 'warning' else 'error' end",
  "amount = tostring(size or room) or 'the'",
  "fate = if is_send then 'are never received' else 'are never sent' end",
  "message = amount .. ' bytes from rank ' .. sender .. ' to ' .. receiver .. ' with tag ' .. tag .. ' ' .. fate",
}

local MESSAGE_MISMATCH = {
  "kind = if size > other_room then 'truncated' else 'type_mismatch' end",
  "sizes = size .. ' bytes are sent into ' .. other_room",
  "types = 'type ' .. code .. ' is sent, and type ' .. other_code .. ' received'",
  "problem = if kind == 'truncated' then sizes else types end",
  "message = problem .. ', from rank ' .. rank .. ' to ' .. other_rank",
}

local COLLECTIVE_MISMATCH = {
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
  local outcomes = matched(program, grammar.BUFFERED)
  local stuck, unmatched = stuck_in(outcomes), outcomes:where("outcome == 'unmet'"):with(UNMATCHED)
  if #stuck > 0 then
    unmatched = surely_unmatched(unmatched, program.lines)
  end
  local wildcards =
    program.lines:where("src == $any_source", WILDCARDS):distinct("rank"):select "step"
  local found = {
    at_both_ends(outcomes:where("outcome == 'misfit'"):with(MESSAGE_MISMATCH)),
    at_both_ends(outcomes:where("outcome == 'clash'"):with(COLLECTIVE_MISMATCH)),
    stuck:with { "kind = 'deadlock'", "severity = 'error'" },
    unmatched,
    programs.first_time(program, wildcards):with(ANY_SOURCE),
  }
  if #stuck == 0 and #unmatched == 0 then
    table.insert(found, stuck_in(matched(program, 0)):where("cycle"):with(NEEDS_BUFFERING))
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
  if is_whole and #program.lines:where "severity == 'error'" == 0 then
    for _, rows in ipairs(of_replay(program)) do
      table.insert(parts, rows)
    end
  end
  local noted = requests.missing_inits(program):select("row", "kind", "severity", "message")
  for _, rows in ipairs(parts) do
    if #rows > 0 then
      noted = noted:concat(rows:select("row", "kind", "severity", "message"))
    end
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
