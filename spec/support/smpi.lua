-- Replays a trace in SimGrid itself, on 32 hosts of 1 Gflop/s, 100 MB/s and 10 us.
local host = require "spec.support.host"

local PLATFORM = [[
<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-31" speed="1Gf" bw="100MBps" lat="10us"/>
</platform>
]]

-- The simulated time as text, "deadlock", or else all that smpirun printed.
return function(folder, list, ranks)
  local hosts = ""
  for index = 0, 31 do
    hosts = hosts .. "n" .. index .. "\n"
  end
  local command =
    "ulimit -c 0; smpirun -np %d -platform %s -hostfile %s --cfg=smpi/host-speed:1Gf -replay %s 2>&1"
  local out = host.shell(
    command:format(
      ranks,
      host.quote(host.file(PLATFORM, "p.xml")),
      host.quote(host.file(hosts)),
      list
    ),
    folder
  ).out
  return out:find "Deadlock detected" and "deadlock" or out:match "Simulation time ([%d.]+)" or out
end
