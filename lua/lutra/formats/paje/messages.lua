-- The MPI messages of a Paje file. SimGrid writes the two ends of a link with one key, FROM_TO_TAG_SERIAL, but it
-- pairs them wrongly or not at all for MPI_Sendrecv, for wildcards, and wherever it writes one end twice. So only
-- the key's ranks and tag are used, and the ends are matched again.
local lines = require "lutra.formats.paje.lines"
local lutra = require "lutra"
local matching = require "lutra.formats.paje.matching"

local KEY = lutra.rule "{from:int}_{to:int}_{tag:int}_{_:uint}"
local ANY_TAG = -444 -- any other negative tag is SimGrid's own

---SimGrid ends the link of an MPI_Wait just after the call. The first such end belongs to it.
---@param edges lutra.Table
---@return lutra.Table # the ends of MPI's links, with the row and the name of the `call` that each is in
local function link_ends(edges)
  local ends = edges
    :select(
      "ts",
      "rule",
      "rank",
      "type",
      "name",
      "key",
      "bytes",
      "losses",
      "mate",
      "is_call",
      "place = row()"
    )
    :over("rank", "call = last(if is_call then row() end)")
    :with({
      "is_open = not mate[call] or mate[call] > place",
      "is_wait = rule == 'end' and name[call] == 'MPI_Wait' and ts == ts[mate[call]]",
      "call = if is_open or is_wait then call end",
      "name = name[call]",
    })
    :where "key and rank and type == 'MPI_LINK'"
  return ends
    :match("key", KEY)
    :select(
      "ts",
      "rank",
      "place",
      "call",
      "name",
      "from",
      "to",
      "tag",
      "bytes",
      "losses",
      "is_send = rule == 'start'"
    )
    :where "abs(from / 1e9) < 1 and abs(to / 1e9) < 1"
end

---@param trace lutra.Trace
---@param ends lutra.Table
---@return boolean # whether it was recorded with tracing/smpi/internals
local function has_internals(trace, ends)
  local header = trace.source:bytes(1, trace.source:find "%EventDef")
  local setting = header:match "tracing/smpi/internals:(%w+)"
  if setting then
    return setting == "yes" or setting == "on" or setting == "true" or setting == "1"
  end
  return ends:value("count(not is_send and tag < 0 and tag ~= $any)", { any = ANY_TAG }) > 0
end

---With internals, most calls write each end twice. The internal one is the last start, or the first end.
---@param ends lutra.Table
---@return lutra.Table
local function internal_only(ends)
  return ends
    :over({ "call", "is_send" }, { "nth = count()", "all = whole(count())" })
    :where(
      "not call or (is_send and (nth == all or name == 'MPI_Startall')) or (not is_send and 2 * nth <= all + 1)"
    )
    :drop("nth", "all")
end

---@param ends lutra.Table
---@param offsets { own: integer, sendrecv: integer } # how far the numbers in keys are above the ranks
---@return lutra.Table # with `src`, `dst` and `tag`, which are null for a wildcard
local function with_ranks(ends, offsets)
  return ends:with({
    "peer = (if is_send then to else from end) - (if name == 'MPI_Sendrecv' then $sendrecv else $own end)",
    "src = if is_send then rank elseif peer >= 0 then peer end",
    "dst = if is_send then peer else rank end",
    "tag = if tag >= 0 then tag end",
  }, offsets)
end

---A key names a rank by its process id. For the peer of an MPI_Sendrecv, some versions write the rank instead.
---The reading under which more receives have a send is the right one.
---@param ends lutra.Table
---@param is_internal boolean
---@return { own: integer, sendrecv: integer }
local function offsets_of(ends, is_internal)
  local own = ends:head(1):value "first((if is_send then from else to end) - rank)" or 0
  local by_id, by_rank = { own = own, sendrecv = own }, { own = own, sendrecv = 0 }
  if is_internal or ends:value "count(name == 'MPI_Sendrecv')" == 0 then
    return by_id
  end
  local kinds = ends:group { "rank", "name", "is_send", "from", "to", "tag" }
  local function matched(offsets)
    local rows = with_ranks(kinds, offsets)
    return #rows:where("not is_send"):semi_join(rows:where "is_send", { "src", "dst" })
  end
  if matched(by_id) > matched(by_rank) then
    return by_id
  end
  return by_rank
end

---@param trace lutra.Trace
---@param edges lutra.Table
---@return lutra.Table # a row for each send and each receive of the program
local function sends_and_receives(trace, edges)
  local ends = link_ends(edges)
  local is_internal = has_internals(trace, ends)
  ends = ends:where("tag >= 0 or tag == $any", { any = ANY_TAG })
  if is_internal then
    ends = internal_only(ends)
  else
    -- The links of a persistent request start with the wrong peer, and end twice.
    ends = ends:where "not (name in {'MPI_Start', 'MPI_Startall'})"
  end
  return with_ranks(ends, offsets_of(ends, is_internal)):where "dst >= 0"
end

---A receive that MPI_Test or MPI_Waitsome completes ends no link. MPI_Waitsome leaves no state either, so only
---the end of the rank shows that a receive is missing.
---@param edges lutra.Table
---@return lutra.Table # `dst`: the ranks whose unmatched messages may have been received
local function unseen_receivers(edges)
  return edges
    :where("is_call and (starts(name, 'MPI_Test') or name == 'MPI_Finalize')")
    :group "dst = rank"
end

---@param trace lutra.Trace
---@return lutra.Table # `mpi_messages`
return function(trace)
  local edges = lines.edges(trace)
  local ends = sends_and_receives(trace, edges)
  local messages = matching(ends, unseen_receivers(edges))
  local calls = edges:select("name", "ts", "dur = if dur >= 0 then dur end"):drop "raw"
  return messages
    :select("src", "dst", "tag", "bytes")
    :beside(
      calls:pick(messages, "send"):rename { send_call = "name", send_ts = "ts", send_dur = "dur" }
    )
    :beside(
      calls
        :pick(messages, "receive")
        :rename { receive_call = "name", receive_ts = "ts", receive_dur = "dur" }
    )
end
