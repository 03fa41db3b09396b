-- A batch harms no input, takes no wrong answer, and keeps to its limits.
local host = require "spec.support.host"
local samples = require "spec.support.samples"

local TRACE = host.read(samples.named { "f" })

-- A stand-in for a site whose arrays end at index 2.
local SBATCH = [[#!/bin/sh
for word; do case $word in --array=*) last=${word##*-} ;; esac; script=$word; done
[ "$last" -le 2 ] || exit 1
for index in $(seq "$last"); do SLURM_ARRAY_TASK_ID=$index sh "$script"; done
]]
local WITH_SLURM = "chmod +x bin/sbatch; PATH=$PWD/bin:$PATH\n"

local function command(body)
  return ('return require("lutra").command { summary = "", run = function(trace) %s end }'):format(
    body
  )
end

describe("a batch", function()
  it("does not replace the trace that it compares with", function()
    local files = { a = TRACE, ["out/result.csv"] = TRACE }
    local result = host.with_files(
      files,
      "lutra batch diff a --other out/result.csv -o out >&2; cat out/result.csv"
    )
    assert.equal(TRACE, result.out)
    assert.matches("it is an input", result.err)
  end)

  it("makes nothing inside an input folder", function()
    local files = { ["j/hwts.data.0.slice_0"] = ("\0"):rep(128) }
    assert.equal(
      "hwts.data.0.slice_0\n",
      host.with_files(files, "lutra batch top j -o j/out; ls j").out
    )
  end)

  it("tells apart two traces whose list is one linked file", function()
    local files = {
      list = "r0.txt\n",
      ["a/r0.txt"] = "0 init\n0 compute 111\n",
      ["b/r0.txt"] = "0 init\n0 compute 222\n",
    }
    local result = host.with_files(
      files,
      [[
      for run in a b; do ln -s ../list $run; lutra batch mpi-stats $run/list -o out >&2; done; cat out/result.csv]]
    )
    assert.matches(",222,", result.out)
  end)

  it("works an answer again for another build of lutra", function()
    local result = host.with_files(
      { a = TRACE },
      [[
      binary=$(command -v lutra); cp "$binary" "$binary-copy"
      for program in "$binary" "$binary" "$binary-copy"; do "$program" batch top a -o out; done; rm "$binary-copy"]]
    )
    assert.matches("which 0 were.*which 1 were.*which 0 were", result.out)
  end)

  it("fails only the trace whose part is damaged while the batch runs", function()
    local harmful =
      command [[if trace.name == "b" then os.execute "truncate -s 99 out/parts/[0-9a-f]*" end
      return trace.slices]]
    local result = host.with_files(
      { a = TRACE, b = TRACE, ["harmful.lua"] = harmful },
      "lutra batch harmful.lua a b -o out --shards 1; cat out/status.csv"
    )
    assert.matches("\na,failed,0,its stored answer is damaged or gone.*\nb,done", result.out)
  end)

  it("takes no old answer that it cannot remove", function()
    local result = host.with_files(
      { a = TRACE },
      [[lutra batch top a -o out >said; part=$(ls out/parts/*); rm "$part"; mkdir -p "$part/in"
      lutra batch top a -o out]]
    )
    assert.same({ 1, "" }, { result.status, result.out })
    assert.matches("cannot remove an answer that no longer holds", result.err)
  end)

  it("fails the one trace in ticks, though it comes first", function()
    local files = { odd = TRACE:gsub(" 1%.(%d+):", " 5%1:"), a = TRACE, b = TRACE }
    local result =
      host.with_files(files, "lutra batch top odd a b -o out >&2; cut -d, -f2 out/status.csv")
    assert.equal("status\nfailed\ndone\ndone\n", result.out)
  end)

  it("gives its limits to workers on other machines", function()
    local limits = command [[local core = require "lutra.core"
      return trace.slices:select({ "jobs = $jobs", "memory = $memory" }, { jobs = core.jobs(), memory = core.memory() })]]
    local files = { a = TRACE, ["bin/sbatch"] = SBATCH, ["own/scripts/limits.lua"] = limits }
    local run =
      "lutra batch limits a -o out --jobs 1 --memory 64M --engine slurm >&2; tail -1 out/result.csv"
    assert.equal("a,1,67108864\n", host.with_files(files, WITH_SLURM .. run).out)
  end)

  it("keeps within --shards after a worker dies", function()
    local fragile = command 'if trace.name == "t1" then os.exit(9) end return trace.slices'
    local files = { ["bin/sbatch"] = SBATCH, ["own/scripts/fragile.lua"] = fragile }
    for number = 1, 8 do
      files["t" .. number] = TRACE
    end
    local run =
      "lutra batch fragile t? -o out --engine slurm --shards 2 >&2; grep -c ,done, out/status.csv"
    assert.equal("7\n", host.with_files(files, WITH_SLURM .. run).out)
  end)

  it("starts no more traces once it is ended", function()
    local waiting =
      command [[os.execute "echo $PPID >>started; until [ -e go ]; do sleep 0.05; done" return trace.slices]]
    local result = host.with_files(
      { a = TRACE, b = TRACE, ["own/scripts/waiting.lua"] = waiting },
      [[
      lutra batch waiting a b -o out --jobs 1 & batch=$!
      until [ -s started ]; do sleep 0.05; done
      kill -TERM $batch; wait $batch; touch go
      for _ in $(seq 100); do grep -qs ') [^Z]' /proc/$(head -1 started)/stat || break; sleep 0.05; done
      wc -l <started]]
    )
    assert.equal("1\n", result.out)
  end)

  if not os.getenv "LUTRA_SANITIZED" then
    it("stores a large table within a limit on memory", function()
      local line =
        "app-1 (1) [000] .... 1.000001: tracing_mark_write: C|1|a counter with an ordinary name|1\n"
      local run = "ulimit -d 48000; lutra batch table --name events t -o out"
      assert.matches("Rows: 200000", host.with_files({ t = line:rep(200000) }, run).out)
    end)
  end
end)
