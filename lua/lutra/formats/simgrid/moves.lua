-- What each step does in a replay, as the moves that lutra.rehearse takes. Each move keeps the columns of
-- its line.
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

-- New replay files a request under its sender, receiver and tag. A wait writes any source one too low.
local NEW_HANDLE = {
  "sender = from == $any_source - 1 and $any_source or from or src or rank",
  "handle = fault ~= 'missing_argument' and sender .. ' ' .. (to or dst or rank) .. ' ' .. tag",
}

---@param program lutra.Program
---@return lutra.Table # its lines, with `runner`, and the `handle` of a request, wait or test
local function with_handles(program)
  local values = parameters(program.dialect)
  return program.lines
    :with(program.dialect.old and "handle = 'the stack'" or NEW_HANDLE, values)
    :with { "runner = rank", "handle = (async or class == 'wait' or class == 'test') and handle" }
end

-- Old replay keeps requests on a stack, where `waitAll` leaves them. New replay takes the oldest.
local OLD_WAITS = { wait = "wait newest", test = "check", waitall = "finish all" }
local NEW_WAITS = { wait = "wait oldest", test = "check", waitall = "wait all" }

---@param lines lutra.Table
---@param dialect lutra.Dialect
---@return lutra.Table
local function waits(lines, dialect)
  return lines
    :with({ does = "$waits[class]" }, { waits = dialect.old and OLD_WAITS or NEW_WAITS })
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
  "does = dst == $no_peer and 'hold' or 'give'",
  "peer = dst ~= $no_peer and dst",
  "label = tag .. ''",
  "size = count * $sizes[code]",
  "eager = (size or 0) < $buffered",
  "blocks = class == 'send' and not async",
  "handle = class == 'sendrecv' and 'sendRecv' or handle",
}

-- Replay probes for the size of a receive that has none, even of an irecv.
local RECEIVE = {
  "does = src == $no_peer and 'hold' or 'take'",
  "peer = src >= 0 and src",
  "label = tag ~= $any_tag and tag .. ''",
  "room_code = rtype or default",
  "is_open = not (rcount > 0 or rcount == 0 and not $old)",
  "room = not is_open and rcount * $sizes[room_code]",
  "blocks = is_open or not async",
}

-- In a small collective with a root, a rank that only sends goes on. Vectors are not compared.
local COLLECTIVE = {
  "peer = flow and (root or 0)",
  "label = name .. (peer and ' with root ' .. peer or '')",
  "is_small = (count or counts or 0) / 1 * ($sizes[code] or 0) < $buffered",
  "only_gets = flow == 'from root' and rank ~= peer",
  "only_sends = flow == 'to root' and rank ~= peer",
  "does = is_small and (flow == 'from root' and 'follow' or only_sends and 'pass') or 'meet'",
  "is_compared = count and not has_rcounts",
  "size = is_compared and not only_gets and count > 0 and count * $sizes[code]",
  "room_code = rcount and (rtype or default) or code",
  "room = is_compared and not only_sends and (rcount or count) > 0 and (rcount or count) * $sizes[room_code]",
}

-- An action with no type has that of the rank's init.
local CODES = { "default = whole(first(sets_type)) or $byte", "code = type or default" }

-- No type is wrong for a message with no bytes.
local TYPES = {
  "type = size ~= 0 and not (code in $fits_all) and code",
  "room_type = room ~= 0 and not (room_code in $fits_all) and room_code",
}

---@param program lutra.Program
---@param buffered integer # bytes: a smaller send does not wait
---@return lutra.Table # also with the `code` of what is sent, and the `room_code` of what is received
function moves.of_replay(program, buffered)
  local values = parameters(program.dialect, buffered)
  local lines = with_handles(program):over("rank", CODES, values)
  return lines
    :where("class == 'send' or class == 'sendrecv'")
    :with(SEND, values)
    :concat(
      lines:where("class == 'recv' or class == 'sendrecv'"):with(RECEIVE, values),
      lines:where("class == 'sendrecv'"):with { "does = 'wait oldest'", "handle = 'sendRecv'" },
      lines:where("class == 'collective'"):with(COLLECTIVE, values),
      waits(lines, program.dialect)
    )
    :with(TYPES, values)
end

return moves
