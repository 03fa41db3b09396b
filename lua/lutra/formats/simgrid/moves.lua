-- What each step does in a replay, as the moves that `lutra.rehearse` matches. There a send is a `give` and a receive
-- a `take`; a request with no peer is a `hold`. Each move keeps the columns of its line.
local grammar = require "lutra.formats.simgrid.grammar"

local moves = {}

---@param dialect lutra.Dialect
---@param buffered? integer # bytes: a smaller send does not wait
---@return table<string, any>
local function parameters(dialect, buffered)
  return {
    old = dialect.old,
    buffered = buffered,
    sizes = grammar.type_sizes,
    byte = grammar.BYTE,
    fits_all = { grammar.BYTE, grammar.PACKED, grammar.DERIVED },
    any_source = grammar.ANY_SOURCE,
    any_tag = grammar.ANY_TAG,
    no_peer = grammar.NO_PEER,
  }
end

-- New replay keeps a request under its sender, receiver and tag. A wait writes "any source" one too low.
local NEW_HANDLE = {
  "sender = if from == $any_source - 1 then $any_source else from or src or rank end",
  "receiver = to or dst or rank",
  "handle = if fault ~= 'missing_argument' then sender .. ' ' .. receiver .. ' ' .. tag end",
}

---@param program lutra.Program
---@return lutra.Table # its lines, with `runner`, and the `handle` of a request, wait or test
local function with_handles(program)
  local lines = program.lines
  if program.dialect.old then
    lines = lines:with "handle = 'the stack'"
  else
    lines = lines:with(NEW_HANDLE, parameters(program.dialect))
  end
  return lines:with {
    "runner = rank",
    "handle = if async or class in {'wait', 'test'} then handle end",
  }
end

-- Old replay keeps requests on a stack, where `waitAll` leaves them. New replay takes the oldest.
local OLD_WAITS = { wait = "wait newest", test = "check", waitall = "finish all" }
local NEW_WAITS = { wait = "wait oldest", test = "check", waitall = "wait all" }

---@param lines lutra.Table
---@param dialect lutra.Dialect
---@return lutra.Table
local function waits(lines, dialect)
  local by_class = NEW_WAITS
  if dialect.old then
    by_class = OLD_WAITS
  end
  return lines
    :with("does = $by_class[class]", { by_class = by_class })
    :where "does and (handle or class == 'waitall')"
end

---The moves that tell which request each wait is for. With them, no rank waits for another.
---@param program lutra.Program
---@return lutra.Table
function moves.of_requests(program)
  local lines = with_handles(program)
  return lines:where("async and handle"):with("does = 'hold'"):concat(waits(lines, program.dialect))
end

local SEND = {
  "does = if dst == $no_peer then 'hold' else 'give' end",
  "peer = if dst ~= $no_peer then dst end",
  "label = tostring(tag)",
  "size = count * $sizes[code]",
  "eager = (size or 0) < $buffered",
  "blocks = class == 'send' and not async",
  "handle = if class == 'sendrecv' then 'sendRecv' else handle end",
}

-- Replay probes for the size of a receive that has none, even of an irecv.
local RECEIVE = {
  "does = if src == $no_peer then 'hold' else 'take' end",
  "peer = if src >= 0 then src end",
  "label = if tag ~= $any_tag then tostring(tag) end",
  "room_code = rtype or default",
  "has_size = rcount > 0 or (rcount == 0 and not $old)",
  "room = if has_size then rcount * $sizes[room_code] end",
  "blocks = not has_size or not async",
}

-- In a collective, a rank waits for all the others: they `meet`. A small one with a root is buffered. If the data
-- comes from the root, the others `follow` only that; if it goes to the root, they `pass` without waiting.
local COLLECTIVE = {
  "peer = if flow then root or 0 end",
  "label = if peer then name .. ' with root ' .. peer else name end",
  "is_small = 1.0 * (count or counts or 0) * ($sizes[code] or 0) < $buffered",
  "only_receives = flow == 'from root' and rank ~= peer",
  "only_sends = flow == 'to root' and rank ~= peer",
  "shortcut = if flow == 'from root' then 'follow' elseif only_sends then 'pass' end",
  "does = if is_small and shortcut then shortcut else 'meet' end",

  -- What is sent must fit what is received. Vectors of counts are not compared.
  "is_compared = count and not has_rcounts",
  "size = if is_compared and not only_receives and count > 0 then count * $sizes[code] end",
  "room_count = rcount or count",
  "room_code = if rcount then rtype or default else code end",
  "room = if is_compared and not only_sends and room_count > 0 then room_count * $sizes[room_code] end",
}

-- An action with no type has that of the rank's init.
local CODES = { "default = whole(first(sets_type)) or $byte", "code = type or default" }

-- No type is wrong for a message with no bytes.
local TYPES = {
  "type = if size ~= 0 and not (code in $fits_all) then code end",
  "room_type = if room ~= 0 and not (room_code in $fits_all) then room_code end",
}

---@param program lutra.Program
---@param buffered integer # bytes: a smaller send does not wait
---@return lutra.Table # also with the `code` of what is sent, and the `room_code` of what is received
function moves.of_replay(program, buffered)
  local values = parameters(program.dialect, buffered)
  local lines = with_handles(program):over("rank", CODES, values)
  local sends = lines:where("class in {'send', 'sendrecv'}"):with(SEND, values)
  local receives = lines:where("class in {'recv', 'sendrecv'}"):with(RECEIVE, values)
  -- A sendRecv is a send that does not block, a receive, and then a wait for the send.
  local sendrecv_waits =
    lines:where("class == 'sendrecv'"):with { "does = 'wait oldest'", "handle = 'sendRecv'" }
  local collectives = lines:where("class == 'collective'"):with(COLLECTIVE, values)
  return sends
    :concat(receives, sendrecv_waits, collectives, waits(lines, program.dialect))
    :with(TYPES, values)
end

return moves
