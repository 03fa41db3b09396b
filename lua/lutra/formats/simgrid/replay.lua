-- Runs the ranks as replay would, but without time, to see which messages meet and who is left waiting.
local grammar = require "lutra.formats.simgrid.grammar"

---One end of a message.
---@class lutra.Post
---@field owner lutra.Runner
---@field row integer
---@field peer integer
---@field tag integer
---@field type integer
---@field bytes? integer # nil if unknown, or as many as are sent
---@field done? boolean

---@class lutra.Queue
---@field first integer
---@field last integer
---@field [integer] lutra.Post

---@class lutra.Runner
---@field program lutra.Program
---@field rank integer
---@field thread thread
---@field collectives integer # how many it has entered
---@field has_wildcard? boolean
---@field sends table<any, lutra.Queue> # to it, and not yet received
---@field receives table<any, lutra.Queue>
---@field ready? boolean
---@field stuck? { row: integer, name: string, peer: integer }

---@class lutra.Run
---@field runners table<integer, lutra.Runner>
---@field ranks integer
---@field ready lutra.Runner[]
---@field rounds table[] # of collectives
---@field buffered integer # bytes: a smaller send does not wait
---@field old boolean
---@field note lutra.Note

local replay = {}

---@param run lutra.Run
---@param runner lutra.Runner
local function wake(run, runner)
  if runner.stuck and not runner.ready then
    runner.ready, run.ready[#run.ready + 1] = true, runner
  end
end

---@param runner lutra.Runner
---@param step integer
---@param peer integer
local function block(runner, step, peer)
  runner.stuck =
    { row = runner.program.rows[step], name = runner.program.actions[step].name, peer = peer }
  coroutine.yield()
  runner.stuck = nil
end

---@param runner lutra.Runner
---@param step integer
---@param post? lutra.Post
local function await(runner, step, post)
  while post and not post.done do
    block(runner, step, post.peer)
  end
end

local ANY_TYPE = { [grammar.BYTE] = true, [grammar.PACKED] = true, [grammar.DERIVED] = true }

---@param run lutra.Run
---@param send lutra.Post
---@param receive lutra.Post
local function compare(run, send, receive)
  local kind, message
  if send.bytes and receive.bytes and send.bytes > receive.bytes then
    kind, message = "truncated", ("%d bytes are sent into %d"):format(send.bytes, receive.bytes)
  elseif
    send.type ~= receive.type
    and not ANY_TYPE[send.type]
    and not ANY_TYPE[receive.type]
    and send.bytes ~= 0
    and receive.bytes ~= 0
  then
    kind, message =
      "type_mismatch", ("type %d is sent, and type %d received"):format(send.type, receive.type)
  end
  if kind then
    message = ("%s, from rank %d to %d"):format(message, send.owner.rank, receive.owner.rank)
    run.note(send.row, kind, "error", message)
    run.note(receive.row, kind, "error", message)
  end
end

---@param run lutra.Run
---@param send lutra.Post
---@param receive lutra.Post
local function meet(run, send, receive)
  send.done, receive.done = true, true
  wake(run, send.owner)
  wake(run, receive.owner)
  compare(run, send, receive)
end

---@param send lutra.Post
---@param receive lutra.Post
---@return boolean
local function fits(send, receive)
  return (receive.peer == send.owner.rank or receive.peer == grammar.ANY_SOURCE)
    and (receive.tag == send.tag or receive.tag == grammar.ANY_TAG)
end

local NO_POSTS = { first = 1, last = 0 }

---Meets the oldest post of the other end that fits, or else queues up. Queues are by sender and tag,
---unless the receiver has wildcards.
---@param run lutra.Run
---@param post lutra.Post
---@param sends boolean
local function offer(run, post, sends)
  local receiver, sender_rank = post.owner, post.peer
  if sends then
    receiver, sender_rank = run.runners[post.peer] or post.owner, post.owner.rank
  end
  local own, others = receiver.receives, receiver.sends
  if sends then
    own, others = others, own
  end
  local key = receiver.has_wildcard and 0 or sender_rank << 32 | post.tag & 0xffffffff
  local queue = others[key] or NO_POSTS
  for at = queue.first, queue.last do
    local send, receive = queue[at], post
    if sends then
      send, receive = receive, send
    end
    if fits(send, receive) then
      table.move(queue, queue.first, at - 1, queue.first + 1)
      queue[queue.first], queue.first = nil, queue.first + 1
      return meet(run, send, receive)
    end
  end
  queue = own[key] or { first = 1, last = 0 }
  own[key], queue[queue.last + 1], queue.last = queue, post, queue.last + 1
end

---@param run lutra.Run
---@param runner lutra.Runner
---@param step integer
---@param sends boolean
---@return lutra.Post
local function post(run, runner, step, sends)
  local values = runner.program.actions[step].values
  local code = values[sends and "type" or "rtype"] or runner.program.default
  local count, size = values[sends and "count" or "rcount"], grammar.type_sizes[code]
  local is_open = not count or count < 0 or count == 0 and run.old and not sends
  local made = {
    owner = runner,
    row = runner.program.rows[step],
    peer = sends and values.dst or values.src,
    tag = values.tag or 0,
    type = code,
    bytes = not is_open and size and count * size or nil,
  }
  made.done = made.peer == grammar.NO_PEER or sends and (made.bytes or 0) < run.buffered
  if made.peer ~= grammar.NO_PEER then
    offer(run, made, sends)
  end
  -- Replay probes for the size, even in an irecv.
  await(runner, step, is_open and made or nil)
  return made
end

---@param run lutra.Run
---@param round table
---@param action lutra.Action
---@param runner lutra.Runner
---@return integer? # a rank that it must still wait for
local function missing(run, round, action, runner)
  local values, root = action.values, action.values.root or 0
  local size = grammar.type_sizes[values.type or runner.program.default] or 0
  local flow = (values.count or values.counts or 0) * size < run.buffered and action.rule.flow
  if flow == "from root" then
    return not round.present[root] and root or nil
  elseif flow == "to root" and runner.rank ~= root then
    return nil
  end
  while round.present[round.absent] do
    round.absent = round.absent + 1
  end
  return round.absent < run.ranks and round.absent or nil
end

---Holds what a rank sends and expects against the others so far. Vectors are not held.
---@param run lutra.Run
---@param round table
---@param runner lutra.Runner
---@param step integer
local function compare_parts(run, round, runner, step)
  local action, default = runner.program.actions[step], runner.program.default
  local values, flow = action.values, action.rule.flow
  local function part(count, code)
    local size = grammar.type_sizes[code or default]
    return count > 0
        and size
        and {
          owner = runner,
          row = runner.program.rows[step],
          type = code or default,
          bytes = count * size,
        }
      or nil
  end
  if not values.count or values.rcounts then
    return
  end
  local is_root = runner.rank == (values.root or 0)
  local sent = (flow ~= "from root" or is_root) and part(values.count, values.type) or nil
  local room = (flow ~= "to root" or is_root)
      and (values.rcount and part(values.rcount, values.rtype) or not values.rcount and part(
        values.count,
        values.type
      ))
    or nil
  if sent and round.room then
    compare(run, sent, round.room)
  end
  if room and round.sent then
    compare(run, round.sent, room)
  end
  if sent and (not round.sent or sent.bytes > round.sent.bytes) then
    round.sent = sent
  end
  if room and (not round.room or room.bytes < round.room.bytes) then
    round.room = room
  end
end

---@param run lutra.Run
---@param runner lutra.Runner
---@param step integer
local function collective(run, runner, step)
  local action, row = runner.program.actions[step], runner.program.rows[step]
  local title = action.name
    .. (action.rule.flow and " with root " .. (action.values.root or 0) or "")
  runner.collectives = runner.collectives + 1
  local round = run.rounds[runner.collectives]
    or { title = title, rank = runner.rank, row = row, present = {}, absent = 0, count = 0 }
  run.rounds[runner.collectives] = round
  if title ~= round.title then
    local message = ("collective %d is %s on rank %d, and %s on rank %d"):format(
      runner.collectives,
      round.title,
      round.rank,
      title,
      runner.rank
    )
    run.note(round.row, "collective_mismatch", "error", message)
    run.note(row, "collective_mismatch", "error", message)
    while true do
      block(runner, step, round.rank)
    end
  end
  compare_parts(run, round, runner, step)
  round.present[runner.rank], round.count = true, round.count + 1
  if round.count == run.ranks or action.rule.flow and runner.rank == (action.values.root or 0) then
    for rank = 0, run.ranks - 1 do
      wake(run, run.runners[rank])
    end
  end
  for peer in
    function()
      return missing(run, round, action, runner)
    end
  do
    block(runner, step, peer)
  end
end

---@param run lutra.Run
---@param runner lutra.Runner
local function execute(run, runner)
  local program, pending = runner.program, {}
  for step = 1, #program.actions + 1 do
    local rule = program.actions[step] and program.actions[step].rule or {}
    if rule.class == "send" or rule.class == "recv" then
      local made = post(run, runner, step, rule.class == "send")
      pending[step] = rule.async and made or nil
      await(runner, step, not rule.async and made or nil)
    elseif rule.class == "sendrecv" then
      local sent = post(run, runner, step, true)
      await(runner, step, post(run, runner, step, false))
      await(runner, step, sent)
    elseif rule.class == "collective" then
      collective(run, runner, step)
    end
    for _, request in ipairs(program.awaits[step] or {}) do
      await(runner, program.actions[step] and step or request, pending[request])
      pending[request] = nil
    end
  end
end

---@param program lutra.Program
---@return boolean
local function has_wildcard(program)
  for _, action in ipairs(program.actions) do
    if action.values.src == grammar.ANY_SOURCE or action.values.tag == grammar.ANY_TAG then
      return true
    end
  end
  return false
end

---Runs until no rank can go on.
---@param programs table<integer, lutra.Program>
---@param dialect lutra.Dialect
---@param buffered integer
---@param note lutra.Note
---@return lutra.Run
function replay.run(programs, dialect, buffered, note)
  local run = {
    runners = {},
    ready = {},
    rounds = {},
    ranks = dialect.ranks,
    old = dialect.old,
    buffered = buffered,
    note = note,
  }
  for rank = 0, run.ranks - 1 do
    local program = programs[rank] or { actions = {}, awaits = {} }
    run.runners[rank] = {
      rank = rank,
      program = program,
      collectives = 0,
      sends = {},
      receives = {},
      has_wildcard = has_wildcard(program),
      thread = coroutine.create(execute),
    }
    run.ready[rank + 1] = run.runners[rank]
  end
  while #run.ready > 0 do
    local turn = run.ready
    run.ready = {}
    for _, runner in ipairs(turn) do
      runner.ready = false
      assert(coroutine.resume(runner.thread, run, runner))
    end
  end
  -- Who is awaited in a collective may have arrived since; this brings each `stuck` up to date.
  for rank = 0, run.ranks - 1 do
    local runner = run.runners[rank]
    assert(not runner.stuck or coroutine.resume(runner.thread))
  end
  return run
end

return replay
