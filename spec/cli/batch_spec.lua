local data = require "spec.support.data"
local host = require "spec.support.host"
local lutra = require "lutra"
local samples = require "spec.support.samples"

local function csv(folder, name)
  return data.parse_csv(host.read(("%s/out/%s.csv"):format(folder, name)))
end

-- Counts its runs in `runs`, and dies or waits on a trace whose name says so.
local PROBE = [[
local lutra = require "lutra"
return lutra.command {
  summary = "",
  options = { { "--add", type = "int", default = 0 } },
  run = function(trace, options)
    local runs <close> = assert(io.open("runs", "a"))
    runs:write(trace.path, "\n"):flush()
    if trace.path == "fatal" then
      os.execute "kill -KILL $PPID"
    elseif trace.path == "slow" and not io.open "go" then
      os.execute "touch waiting; sleep 60"
    end
    return trace.slices:group({}, { n = "count() + $add" }, options)
  end,
}]]

-- A folder of traces. The n-th has n slices.
local function folder_of(names)
  local folder, slices = host.folder(), {}
  for index, name in ipairs(names) do
    slices[index] = "s"
    host.write(folder .. "/" .. name, host.read(samples.named(slices)))
  end
  host.write(folder .. "/own/scripts/probe.lua", PROBE)
  return folder,
    function(text)
      return host.shell("export LUTRA_PATH=own; rm -f runs\n" .. text, folder)
    end
end

describe("lutra batch", function()
  it("merges the tables in the traces' order, whatever their names", function()
    local names = { "b c", 'it\'s "x"', "$(touch ran);`touch ran`", "line\nbreak", "-{}%a", "=cmd" }
    local folder, run = folder_of(names)
    host.write(folder .. "/list", table.concat(names, "\0"))
    local result =
      run "mkdir 'a {} $b'; ln -s 'a {} $b' out; lutra batch probe --list list -o out --add 10 --exact"
    assert.same({ 0, "" }, { result.status, result.err })
    local expected = { { "trace", "n" } }
    for index, name in ipairs(names) do
      expected[index + 1] = { name, tostring(10 + index) }
    end
    assert.same(expected, csv(folder, "result"))
    assert.is_false(host.exists(folder .. "/ran"))
  end)

  it("keeps every value, and takes a command's argument as an option", function()
    local query = "select ts, name, 1.0 / 3 as third, async, id from slices"
    local _, run = folder_of { "a" }
    local result = run(
      ("lutra batch sql a --query %q -o out --format json >/dev/null; cat out/result.json"):format(
        query
      )
    )
    local alone = run(("lutra sql a %q --format json"):format(query))
    assert.equal(alone.out:gsub("{", '{"trace":"a",'), result.out)
  end)

  it("keeps nulls, extremes and repeated text, over many rows of several traces", function()
    local query = [[with recursive n(i) as (select 1 union all select i + 1 from n where i < 9000)
      select i, nullif(i % 5, 0) - 2 as small, case i % 3 when 1 then 9223372036854775807 when 2 then -i end as wide,
        i / 8.0 as float, case when i % 7 then substr('abc', 1, i % 4) end as few, 'row ' || i as many, null as none
      from n]]
    local _, run = folder_of { "a", "b" }
    local function expected(trace)
      local lines = {}
      for i = 1, 9000 do
        local row =
          '{"trace":"%s","i":%d,"small":%s,"wide":%s,"float":%.17g,"few":%s,"many":"row %d","none":null}\n'
        local small = i % 5 > 0 and i % 5 - 2 or "null"
        local wide = ({ "null", math.maxinteger, -i })[i % 3 + 1]
        local few = i % 7 > 0 and ("%q"):format(("abc"):sub(1, i % 4)) or "null"
        lines[i] = row:format(trace, i, small, wide, i / 8, few, i)
      end
      return table.concat(lines)
    end
    local batch =
      "lutra batch sql a b --query %s -o out --format jsonl >/dev/null; cat out/result.jsonl"
    assert.is_true(expected "a" .. expected "b" == run(batch:format(host.quote(query))).out)
  end)

  it("keeps text that lies in the traces, whether or not it repeats", function()
    local folder, run = folder_of {}
    local expected = { "trace,payload\n" }
    for _, name in ipairs { "a", "b" } do
      local lines = {}
      for i = 1, 9000 do
        local payload = name .. (i % 2 == 0 and i or i % 50)
        lines[i] = ("app-1 (1) [000] .... 1.%06d: note: %s\n"):format(i, payload)
        expected[#expected + 1] = ("%s,%s\n"):format(name, payload)
      end
      host.write(folder .. "/" .. name, table.concat(lines))
    end
    local result =
      run "lutra batch table --name events a b -o out >/dev/null; cut -d, -f1,8 out/result.csv"
    assert.is_true(table.concat(expected) == result.out)
  end)

  it("changes no value of a column whose type differs between traces", function()
    local folder, run = folder_of {}
    local values = {
      address = "0xffffffff81000123",
      word = "abc",
      negative = -5,
      five = 5,
      large = 9007199254740993,
      half = 1.5,
    }
    for name, value in pairs(values) do
      host.write(
        folder .. "/" .. name,
        ("app-1 (1) [000] .... 1.000001: mine: v=%s\n"):format(value)
      )
    end
    local address = "18446744071578845475"
    for traces, expected in pairs {
      ["address word"] = ('"%s" "abc" '):format(address),
      ["address negative"] = ('"%s" "-5" '):format(address),
      ["address half"] = ('"%s" "1.5" '):format(address),
      ["address five"] = address .. " 5 ",
      ["half large"] = '"1.5" "9007199254740993" ',
      ["half negative"] = "1.5 -5 ",
    } do
      local result = run("lutra batch events --name mine " .. traces .. " -o out --format jsonl")
      local merged = host.read(folder .. "/out/result.jsonl"):gsub('[^\n]*"v":([^}]*)}\n', "%1 ")
      assert.equal(expected, merged)
      assert.equal(expected:find '"' ~= nil, result.err:find "v is text in the result" ~= nil)
    end
  end)

  it("says that --top has left rows out", function()
    local folder, run = folder_of {}
    host.write(folder .. "/a", host.read(samples.named { "f", "g", "h" }))
    assert.matches(
      "status.csv has notes on 1 of the traces",
      run("lutra batch top a --top 2 -o out").err
    )
    assert.matches("the first 2 of 3 rows", host.read(folder .. "/out/status.csv"))
  end)

  it("lets --where choose among the rows of the total, if it names their columns", function()
    local folder, run = folder_of {}
    host.write(folder .. "/a", host.read(samples.named { "f", "g", "g", "h" }))
    host.write(folder .. "/b", host.read(samples.named { "f" }))
    run "lutra batch top a b --where 'count > 1' --sort name --total -o out"
    assert.equal("name,count\nf,2\ng,2\n", run("cut -d, -f1,2 out/total.csv").out)
  end)

  it("totals latency by process, if asked", function()
    local _, run = folder_of {}
    local command = "latency "
      .. host.quote(host.sample "demo.ftrace")
      .. " --by process --format csv"
    local counts =
      "| tail -n +2 | awk -F, '{ n[$1] += $2 } END { for (k in n) print k, n[k] }' | sort"
    local expected = run(("lutra %s | cut -d, -f2,3 %s"):format(command, counts)).out
    assert.matches("gallery %d", expected)
    assert.equal(
      expected,
      run(("lutra batch %s --total -o out >said; cat out/total.csv %s"):format(command, counts)).out
    )
  end)

  it("does again a part that is damaged anywhere, cut anywhere, or lengthened", function()
    local folder, run = folder_of { "a" }
    local again = "lutra batch probe a -o out >/dev/null; cat runs out/result.csv"
    run(again)
    local path = folder .. "/" .. run("ls out/parts/*").out:match "[^\n]+"
    local whole = host.read(path)
    local damaged = { whole .. "x", "" }
    for at = 1, #whole, 41 do
      local changed = string.char(whole:byte(at) ~ 1)
      damaged[#damaged + 1] = whole:sub(1, at - 1) .. changed .. whole:sub(at + 1)
      damaged[#damaged + 1] = whole:sub(1, at)
    end
    for _, bytes in ipairs(damaged) do
      host.write(path, bytes)
      assert.equal("a\ntrace,n\na,1\n", run(again).out)
    end
  end)

  it("records a trace that fails or ends its process, and does the rest", function()
    local folder, run = folder_of { "a", "fatal", "b", "c" }
    local result = run "echo '?' > junk; lutra batch probe a junk fatal gone b c -o out --shards 1"
    assert.equal(1, result.status)
    assert.matches("traces that failed: 3; see out/status.csv", result.err)
    assert.same(
      { { "trace", "n" }, { "a", "1" }, { "b", "3" }, { "c", "4" } },
      csv(folder, "result")
    )
    assert.matches(
      "\njunk,failed,0,.junk is in no format.*\nfatal,failed,0,its process ended.*\ngone,failed,.*No such",
      host.read(folder .. "/out/status.csv")
    )
  end)

  it("does again only what is missing or has changed", function()
    local _, run = folder_of { "a", "b", "c" }
    local function ran(arguments)
      return run("lutra batch probe -o out " .. arguments .. " >/dev/null; touch runs; sort runs").out
    end
    assert.same(
      { "a\nb\n", "c\n", "", "a\n" },
      { ran "a b", ran "a b c", ran "c a --jobs 1", ran "a --add 1" }
    )
    run "cat c > b; for part in $(ls -t out/parts/* | head -1); do truncate -s 9 $part; done"
    assert.same({ "b\n", "a\n" }, { ran "a b c", ran "a --add 1" })
  end)

  it("notices a change to a format, to a file in a folder, and to one that a list names", function()
    local _, run = folder_of { "a" }
    run(
      ("cp -r %s job; cp -r %s mpi"):format(
        host.quote(host.sample "ascend/named_ops"),
        host.quote(host.sample "simgrid/exchange")
      )
    )
    local function ran(change)
      return run(
        change
          .. "; lutra batch probe a job mpi/list.txt -o out --strict >/dev/null; touch runs; sort runs"
      ).out
    end
    assert.same({ "a\njob\nmpi/list.txt\n", "" }, { ran "true", ran "true" })
    assert.equal("mpi/list.txt\n", ran "echo '1 compute 5' >>mpi/rank1.txt")
    assert.equal("job\n", ran "echo {} >job/info.json.0")
    assert.equal("a\njob\nmpi/list.txt\n", ran "lutra copy formats/ftrace/ffrt >/dev/null")
  end)

  it("does again a trace rewritten at once, a pipe, and a damaged part", function()
    local _, run = folder_of { "a", "b" }
    local again = "; lutra batch probe a -o out >/dev/null"
    assert.equal(
      "a\na\n",
      run("true" .. again .. "; sed s/s/z/ a >c; cat c >a" .. again .. "; cat runs").out
    )
    assert.equal(
      "a\n",
      run(
        "printf 9999 | dd of=$(ls out/parts/*) bs=1 seek=26 conv=notrunc" .. again .. "; cat runs"
      ).out
    )
    local piped =
      "(timeout 20 cp %s pipe &) >/dev/null; lutra batch probe pipe -o out >/dev/null; tail -1 out/result.csv;"
    assert.equal(
      "pipe,1\npipe,2\n",
      run("mkfifo pipe;" .. piped:format "a" .. piped:format "b").out
    )
  end)

  it("names the results of an earlier run that it leaves", function()
    local _, run = folder_of { "a" }
    local result =
      run "lutra batch top a --total -o out >/dev/null; lutra batch top a --format json -o out"
    assert.matches(
      "^Not from this run: out/result.csv\nNot from this run: out/total.csv\nTraces",
      result.out
    )
  end)

  it("loses nothing when it is killed", function()
    local folder, run = folder_of { "a", "b", "slow", "c" }
    local result = run [[
      setsid lutra batch probe a b slow c -o out --shards 1 &
      until [ -e waiting ]; do sleep 0.05; done
      kill -KILL -$!; wait
      ls out; touch go; rm runs
      lutra batch probe a b slow c -o out > /dev/null; sort runs]]
    assert.equal("parts\nc\nslow\n", result.out)
    assert.same(
      { { "trace", "n" }, { "a", "1" }, { "b", "2" }, { "slow", "3" }, { "c", "4" } },
      csv(folder, "result")
    )
  end)

  it("passes warnings and failed checks on", function()
    local lossy, stuck =
      host.sample "ftrace/13_lost_events.ftrace", host.sample "simgrid/check-deadlock/list.txt"
    local result = host.run("batch", "threads", lossy, "-o", "out")
    assert.equal(0, result.status)
    assert.matches("lutra: warning: traces with warnings: 1; see out/status.csv\n$", result.err)
    assert.equal(3, host.run("--strict", "batch", "threads", lossy, "-o", "out").status)
    assert.equal(3, host.run("batch", "mpi-check", stuck, "-o", "out").status)
  end)

  it("does not mix ticks with times", function()
    local result = host.run(
      "batch",
      "threads",
      host.sample "demo.ftrace",
      host.sample "ftrace/10_counter_clock.ftrace",
      "-o",
      "out"
    )
    assert.equal(1, result.status)
    assert.matches("its running is in ticks, but that of other traces in nanoseconds", result.err)
  end)

  it("refuses what it cannot do", function()
    local _, run = folder_of { "a" }
    for arguments, message in pairs {
      ["ffrt a -o out"] = "nothing to merge",
      ["probe a -o out --total"] = "has no %-%-total",
      ["top a -o out --total --every 1ms"] = "%-%-every has no %-%-total",
      ["probe -o out"] = "give the traces",
      ["probe a -o out --sshlogin h"] = "needs %-%-engine parallel",
    } do
      local result = run("lutra batch " .. arguments)
      assert.equal(2, result.status)
      assert.matches(message, result.err)
    end
    assert.matches(
      "cannot run sbatch",
      run("PATH=/nowhere " .. host.quote(host.binary) .. " batch probe a -o out --engine slurm").err
    )
  end)
end)

describe("the total of a batch", function()
  local folder, paths, traces = host.folder(), {}, {}
  for seed = 1, 5 do
    paths[seed] = ("%s/%d"):format(folder, seed)
    require("spec.bench.ftrace").generate(paths[seed], 100000 * seed, seed, 12)
    traces[seed] = lutra.open(paths[seed])
  end

  local function total(command)
    local result = host.shell(
      ("lutra batch %s 1 2 3 4 5 -o out --total --top 0 --format json"):format(command),
      folder
    )
    assert.equal(0, result.status, result.err)
    return require("dkjson").decode(host.read(folder .. "/out/total.json"))
  end

  -- The durations of all traces together, by name.
  local function pooled(rows_of)
    local durations = {}
    for _, trace in ipairs(traces) do
      for _, name, dur in rows_of(trace):rows("name", "dur") do
        durations[name] = durations[name] or {}
        table.insert(durations[name], dur)
      end
    end
    return durations
  end

  local function expect_spread(rows, durations)
    assert.is_true(#rows > 3)
    for _, row in ipairs(rows) do
      local all = durations[row.name]
      table.sort(all)
      assert.same({ #all, all[#all] }, { row.count, row.max })
      for _, percent in ipairs { 50, 99 } do
        local exact, given = all[(#all * percent + 99) // 100], row["p" .. percent]
        assert.is_true(given >= exact and given <= exact * 1.01)
      end
      durations[row.name] = nil
    end
    assert.is_nil(next(durations))
  end

  it("has the percentiles of all slices, within 1%", function()
    expect_spread(
      total "top",
      pooled(function(trace)
        return trace.slices
      end)
    )
  end)

  it("has those of all wake-ups", function()
    expect_spread(
      total "latency",
      pooled(function(trace)
        return trace.states:where("wake_event and dur"):join(trace.threads, "tid")
      end)
    )
  end)

  it("adds threads up by name", function()
    local running = pooled(function(trace)
      return trace.sched:where("tid > 0"):join(trace.threads, "tid")
    end)
    for _, row in ipairs(total "threads") do
      for _, dur in ipairs(running[row.name]) do
        row.running = row.running - dur
      end
      assert.equal(0, row.running)
    end
  end)
end)
