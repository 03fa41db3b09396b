-- The pages of a kernel's ring buffers: the records in them, and where some were lost.
local lutra = require "lutra"

local ring = {}

---Pages that follow one another.
---@class lutra.Run
---@field source lutra.Source # not empty; all runs are of one input, and none overlap
---@field page_size integer
---@field buffer integer
---@field cpu? integer # unless each page says
---@field follows_gap? boolean # pages of its CPU are missing before it

---@class lutra.PageLayout
---@field start integer # the offset of the first record
---@field head lutra.RecordField[] # ts and used; and any of own_cpu, is_after_loss and has_count
---@field endian "little"|"big"
---@field count_type? string # of the number of lost events, which follows the records
---@field records lutra.Pages

---@param endian "little"|"big"
---@return lutra.Pages
local function linux_records(endian)
  local kind_bit, delta_bit = 0, 5
  if endian == "big" then
    kind_bit, delta_bit = 27, 0
  end
  local time = "delta + (word << 27)"
  return lutra.pages {
    endian = endian,
    least = 4,
    align = 4,
    head = {
      { "kind", "u32", at = 0, bit = kind_bit, bits = 5 },
      { "delta", "u32", at = 0, bit = delta_bit, bits = 27 },
      { "word", "u32", at = 4 },
    },
    { when = { kind = { 1, 28 } }, size = "kind * 4 + 4", payload = 4, add = "delta" },
    { when = { kind = 0 }, size = "word + 4", payload = 8, add = "delta" },
    { when = { kind = 29, delta = 0 }, ends_page = true },
    { when = { kind = 29, word = { 4, 0xffffffff } }, size = "word + 4", add = "delta" }, -- discarded
    { when = { kind = 30 }, size = 8, add = time },
    { when = { kind = 31 }, size = 8, set = time, bits = 59 },
  }
end

---@param endian "little"|"big"
---@param word integer # bytes of the kernel's long
---@return lutra.PageLayout
function ring.linux(endian, word)
  local long = "u" .. 8 * word
  return {
    start = 8 + word,
    endian = endian,
    head = {
      { "ts", "i64", at = 0, unit = "instant" },
      { "used", long, at = 8, bits = 27 },
      { "has_count", long, at = 8, bit = 30 },
      { "is_after_loss", long, at = 8, bit = 31 },
    },
    count_type = long,
    records = linux_records(endian),
  }
end

local JOINED_AT_ONCE = 4096

---@param sources lutra.Source[] # in their input's order
---@return lutra.Source
local function joined(sources)
  local all = sources[1]
  for first = 2, #sources, JOINED_AT_ONCE do
    all = all:join(table.unpack(sources, first, math.min(first + JOINED_AT_ONCE - 1, #sources)))
  end
  return all
end

---@param trace lutra.Trace
---@param sources lutra.Source[]
---@param size integer
---@param layout lutra.PageLayout
---@return lutra.Table
local function pages_of_size(trace, sources, size, layout)
  local page = lutra.record { size = size, endian = layout.endian, table.unpack(layout.head) }
  local pages, tally = joined(sources):match(page, { quiet = true })
  trace:report {
    kind = "partial_page",
    message = "bytes left out because they are only part of a page",
    rows = tally.skipped,
    count = tally.skipped:value "sum(bytes) or 0",
  }
  return pages
end

---@param trace lutra.Trace
---@param runs lutra.Run[] # in the file's order
---@param layout lutra.PageLayout
---@return lutra.Table # the head of each page
local function page_heads(trace, runs, layout)
  if #runs == 0 then
    return pages_of_size(trace, { trace.source:sub(1, 0) }, 4096, layout)
  end
  local sizes, sources = {}, {}
  for _, run in ipairs(runs) do
    if not sources[run.page_size] then
      table.insert(sizes, run.page_size)
      sources[run.page_size] = {}
    end
    table.insert(sources[run.page_size], run.source)
  end
  local parts = {}
  for index, size in ipairs(sizes) do
    parts[index] = pages_of_size(trace, sources[size], size, layout)
  end
  return parts[1]:concat(table.unpack(parts, 2))
end

---Where each page names its own CPU, a page of zeros names none. It counts as a gap on every CPU.
---@param trace lutra.Trace
---@param runs lutra.Run[]
---@param layout lutra.PageLayout
---@return lutra.Table # the head's fields, buffer, cpu, follows_gap, precedes_gap, is_zeroed, and numbers
---for the `page` and its CPU's `track`; each track's pages together
function ring.read(trace, runs, layout)
  table.sort(runs, function(a, b)
    return a.source:position() < b.source:position()
  end)
  local starts =
    lutra.builder { "ts:int", "start:int", "buffer:int", "cpu:int", "follows_gap:bool" }
  for _, run in ipairs(runs) do
    local start = run.source:position()
    starts:add(start, start, run.buffer, run.cpu, run.follows_gap)
  end
  local pages = page_heads(trace, runs, layout)
  return pages
    :beside(pages:select("ts = position(raw)"):asof(starts:finish()):drop "ts")
    :ensure("own_cpu", "is_after_loss", "has_count")
    :with({
      "is_zeroed = ts == 0 and used == 0",
      "follows_gap = follows_gap and position(raw) == start",
    })
    :over("start", "cpu = last(if not is_zeroed then own_cpu end) or cpu")
    :over(
      {},
      { "ownerless = count(is_zeroed and own_cpu ~= nil)", "all_ownerless = whole(max(ownerless))" }
    )
    :sort("buffer", "cpu")
    :over({ "buffer", "cpu" }, {
      "page = row()",
      "track = first(page)",
      "follows_gap = follows_gap or ownerless > (prev(ownerless) or 0)",
      "precedes_gap = not next(page) and ownerless < all_ownerless",
    })
end

---Within a page the time moves on by steps, so only a page's first event can be earlier than the one before.
---@param trace lutra.Trace
---@param pages lutra.Table # from `with_times`
local function check_order(trace, pages)
  trace:report {
    kind = "out_of_order",
    message = "pages that start before the last event of the one before on their CPU; events are read in order of time",
    rows = pages:where("earliest"):over("track", "falls = earliest < prev(latest)"):where "falls",
  }
end

---@param pages lutra.Table # with `first` and `last`, the rows of their records
---@param records lutra.Table
---@return lutra.Table # with the times of those, as `earliest` and `latest`
local function with_times(pages, records)
  local times = records:select "ts"
  return pages
    :beside(times:pick(pages, "first"):select "earliest = ts")
    :beside(times:pick(pages, "last"):select "latest = ts")
end

---@param trace lutra.Trace
---@param pages lutra.Table
---@param layout lutra.PageLayout
---@return lutra.Table # ts, buffer, cpu; `raw` is the payload
---@return lutra.Table # the pages, with `is_damaged`, and the rows of their `first` and `last` record
function ring.records(trace, pages, layout)
  local sized = pages:with({
    "fits = used >= 0 and used <= #raw - $start",
    "records = sub(raw, $start + 1, $start + (if fits then used else 0 end))",
  }, layout)
  local records, walked =
    sized:select("ts", "buffer", "cpu", "records"):explode("records", layout.records)
  pages = sized:beside(walked:select("items", "damaged")):over({}, {
    "is_damaged = damaged or not fits or is_zeroed",
    "last = if items > 0 then sum(items) end",
    "first = last - items + 1",
  })
  trace:report {
    kind = "damaged_page",
    message = "damaged pages, of which only the events before the damage are read",
    rows = pages:where "is_damaged and not is_zeroed",
  }
  trace:report {
    kind = "damaged_zeros",
    message = "pages that hold only zeros, as after a crash or an unfinished copy",
    rows = pages:where "is_zeroed",
  }
  check_order(trace, with_times(pages, records))
  return records:drop "records", pages
end

---A loss has the time of its CPU's next event, or if there is none, of the one before.
---@param pages lutra.Table
---@param records lutra.Table
---@return lutra.Table # the pages, with that `ts`
local function with_loss_times(pages, records)
  return with_times(pages, records)
    :over("track", { before = "last(latest)" })
    :sort("-page")
    :over("track", { ts = "last(earliest) or before" })
    :sort "page"
end

---@param trace lutra.Trace
---@param pages lutra.Table # from `records`
---@param records lutra.Table # with their final times
---@param layout lutra.PageLayout
---@return lutra.Table # buffer, cpu, count, ts: a row for each page before which events are missing
function ring.losses(trace, pages, records, layout)
  local is_lost = "is_after_loss == 1 or follows_gap or follows_damage"
  pages = pages:over("track", {
    "follows_damage = prev(is_damaged)",
    "precedes_gap = precedes_gap or (is_damaged and not next(page))",
  })
  if #pages:where(is_lost .. " or precedes_gap") == 0 then
    pages, records = pages:head(0), records:head(0)
  end
  local timed = with_loss_times(pages, records)
  local count =
    lutra.record { { "count", layout.count_type or "u8", at = 0 }, endian = layout.endian }
  local lost = timed
    :where(is_lost)
    :with("after = sub(raw, $start + (if fits then used else #raw end) + 1)", layout)
    :match("after", count)
    :with {
      "is_counted = is_after_loss == 1 and has_count == 1 and count < 1 << 48",
      "count = if is_counted then scale(count, 1, 1) end", -- as a signed number
    }
  local told = lost:where "is_after_loss == 1"
  local total = tostring(told:value "sum(count) or 0")
  if told:value "count(not count)" > 0 then
    total = "more than " .. total
  end
  local message = "places where the kernel lost events (%s in all); record with a larger buffer"
  trace:report {
    kind = "lost_events",
    message = message:format(total),
    rows = told,
  }
  return lost
    :concat(timed:where("precedes_gap"):with "ts = before")
    :where("ts")
    :select("buffer", "cpu", "count", "ts")
end

return ring
