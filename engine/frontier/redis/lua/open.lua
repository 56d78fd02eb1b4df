-- Begins a run in one partition: the first at once, and each other when the first has decided. It is safe to repeat.
--
-- KEYS is the partition's META and then the keys that a new run empties. ARGV is the run to replace (empty for none),
-- the new run, and further fields of META. The reply is 1 if the partition now has the new run.

local META = KEYS[1]
local old, new = ARGV[1], ARGV[2]
local run = redis.call('HGET', META, 'run') or ''
if run == old and run ~= new then
  redis.call('HSET', META, 'run', run) -- a full server refuses this, before anything is deleted
  redis.call('UNLINK', unpack(KEYS))
  local clock = redis.call('TIME')
  redis.call('HSET', META, 'run', new, 'started', clock[1] .. string.format('%06d', clock[2]), unpack(ARGV, 3))
  return 1
end
return run == new and 1 or 0
