-- What is wrong with a rank's own steps, whatever the other ranks do. Each finding has a row of the steps.
local lutra = require "lutra"
local moves = require "lutra.formats.simgrid.moves"
local programs = require "lutra.formats.simgrid.program"

local requests = {}

local OLD_STRAY = {
  "kind = 'stray_wait'",
  "severity = 'error'",
  "message = class .. ' has no Isend or Irecv left before it'",
}
local NEW_STRAY = {
  "kind = 'stray_wait'",
  "severity = 'error'",
  "message = class .. ' ' .. handle .. ' matches no request, so replay skips it or aborts'",
}
local TEST_LOOP = {
  "kind = 'test_loop'",
  "severity = 'warning'",
  "message = 'replay aborts at this wait if an earlier one of the tests before it succeeds'",
}
local NEVER_AWAITED = {
  "kind = 'never_awaited'",
  "severity = 'warning'",
  "message = 'the request is not awaited until the end of the file'",
}

local HANDLE = { "rank", "handle" }

---@param program lutra.Program
---@param made lutra.Table # the moves
---@param strays lutra.Table # with `row`
---@return lutra.Table # row, class, rank and handle of each step whose handle is ever tested, but for the strays
local function steps_of_tested(program, made, strays)
  local tested = made:where("class == 'test'"):group(HANDLE):with "is_tested = true"
  local lines =
    made:select("step", "class", "rank", "handle"):join(tested, HANDLE):where "is_tested"
  return programs
    .each_time(program, lines)
    :join(strays:select("row", "is_stray = true"), "row")
    :where "not is_stray"
end

---@param program lutra.Program
---@return lutra.Table[]
function requests.findings(program)
  local made = moves.of_requests(program)
  local outcomes = lutra
    .rehearse(program.steps, made, program.dialect.ranks)
    :join(made:select("move = row()", "class", "rank", "handle"), "move")
  local strays = outcomes:where "outcome == 'stray'"
  if program.dialect.old or #outcomes == 0 and #made:where "class == 'test'" == 0 then
    return { strays:with(OLD_STRAY) }
  end
  local polled = steps_of_tested(program, made, strays)
  local after_tests = polled
    :over(HANDLE, { "before = prev(class)", "earlier = prev(before)" })
    :where "class == 'wait' and before == 'test' and earlier == 'test'"
  local tested = polled:where("class == 'test'"):group(HANDLE):with "is_tested = true"
  local left = outcomes:where("outcome == 'held'"):join(tested, HANDLE):where "not is_tested"
  return { strays:with(NEW_STRAY), after_tests:with(TEST_LOOP), left:with(NEVER_AWAITED) }
end

local FIRST_STEPS = {
  "has_init = max(inits) > 0",
  "untyped = first(inits == 0 and (count or rcount) and not (type or rtype) and step)",
  "step = untyped or not has_init and first(step)",
}
local NO_INIT = {
  "kind = 'no_init'",
  "severity = untyped and 'error' or 'warning'",
  "message = has_init and 'replay crashes: this has no type, and comes before init'"
    .. " or 'the rank has no init, without which an action with no type crashes replay'",
}

---@param program lutra.Program
---@return lutra.Table
function requests.missing_inits(program)
  local ranks =
    program.lines:over("rank", "inits = count(class == 'init')"):group("rank", FIRST_STEPS)
  return programs.first_time(program, ranks:where "step"):with(NO_INIT)
end

return requests
