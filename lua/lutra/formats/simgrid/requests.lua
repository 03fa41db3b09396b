-- What is wrong with a rank's own steps, whatever the other ranks do. Each finding has a row of the steps.
local lutra = require "lutra"
local moves = require "lutra.formats.simgrid.moves"
local programs = require "lutra.formats.simgrid.program"

local requests = {}

local OLD_UNMATCHED = {
  "kind = 'stray_wait'",
  "severity = 'error'",
  "message = class .. ' has no Isend or Irecv left before it'",
}
local NEW_UNMATCHED = {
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
---@param unmatched lutra.Table # waits and tests that have no request, with `row`
---@return lutra.Table # row, class, rank and handle of each other step whose handle is ever tested
local function steps_of_tested(program, made, unmatched)
  local lines = made:select("step", "class", "rank", "handle")
  local tested = lines:semi_join(lines:where "class == 'test'", HANDLE)
  return programs.each_time(program, tested):anti_join(unmatched, "row")
end

---@param program lutra.Program
---@return lutra.Table[]
function requests.findings(program)
  local made = moves.of_requests(program)
  local outcomes = lutra
    .rehearse(program.steps, made, program.dialect.ranks)
    :join(made:select("move = row()", "class", "rank", "handle"), "move")
  local unmatched = outcomes:where "outcome == 'stray'"
  if program.dialect.old then
    return { unmatched:with(OLD_UNMATCHED) }
  elseif #outcomes == 0 and #made:where "class == 'test'" == 0 then
    return {}
  end
  local polled = steps_of_tested(program, made, unmatched)
  local after_tests = polled
    :over(HANDLE, { "before = prev(class)", "earlier = prev(before)" })
    :where "class == 'wait' and before == 'test' and earlier == 'test'"
  local left = outcomes:where("outcome == 'held'"):anti_join(polled:where "class == 'test'", HANDLE)
  return { unmatched:with(NEW_UNMATCHED), after_tests:with(TEST_LOOP), left:with(NEVER_AWAITED) }
end

-- For each rank, the `step` to blame: the first that has a count and no type before any init; or, if there is no
-- init at all, the first.
local FIRST_STEPS = {
  "has_init = max(inits) > 0",
  "untyped = first(if inits == 0 and (count or rcount) and not (type or rtype) then step end)",
  "step = if untyped then untyped elseif not has_init then first(step) end",
}
local NO_INIT = {
  "kind = 'no_init'",
  "severity = if untyped then 'error' else 'warning' end",
  "message = if has_init then 'replay crashes: this has no type, and comes before init'"
    .. " else 'the rank has no init, without which an action with no type crashes replay' end",
}

---@param program lutra.Program
---@return lutra.Table
function requests.missing_inits(program)
  local ranks =
    program.lines:over("rank", "inits = count(class == 'init')"):group("rank", FIRST_STEPS)
  return programs.first_time(program, ranks:where "step"):with(NO_INIT)
end

return requests
