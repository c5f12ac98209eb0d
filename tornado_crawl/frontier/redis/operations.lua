-- The small calls that stand outside a session's numbered ones. They work on a full Redis too.

local operation = request.operation

if operation == 'create' then
  if id then return 0 end
  call('HSET', CRAWL, 'format', request.format, 'id', request.crawl, 'state', 'submitting', 'job', request.job)
  call('XGROUP', 'CREATE', P .. 'work', GROUP, 0, 'MKSTREAM')
  return 1
end
if operation == 'look' and id == request.crawl then
  local reports = {}
  for _, session in ipairs(call('ZRANGE', P .. 'nodes', now, '+inf', 'BYSCORE')) do
    reports[#reports + 1] = call('HGET', P .. 'node:' .. session, 'about') or nil
  end
  return {
    call('HMGET', CRAWL, 'state', 'parked', 'drained'),
    call('HGETALL', P .. 'tally'),
    call('HGETALL', P .. 'cursors'),
    reports,
    call('XLEN', P .. 'work'),
    call('HRANDFIELD', P .. 'abandoned', request.most_hosts, 'WITHVALUES'),
    call('HLEN', P .. 'doubts') + call('HLEN', P .. 'guest_tasks'),
    call('HVALS', P .. 'lines'),
  }
end
if not is_ours then return 'gone' end

if operation == 'set' then
  call('HSET', CRAWL, request.field, request.value)
elseif operation == 'beat' then
  if call('ZSCORE', P .. 'nodes', request.session) then
    call('ZADD', P .. 'nodes', now + request.lease, request.session)
    call('HSET', P .. 'node:' .. request.session, 'about', request.about)
  end
elseif operation == 'leave' then
  end_session(request.session)
elseif operation == 'robots' then
  call('HSET', P .. 'robots', request.origin, ARGV[2])
elseif operation == 'lines' then
  return {
    call('HGETALL', P .. 'lines'), call('HGETALL', P .. 'shape_pages'), call('HGETALL', P .. 'shape_gains'),
  }
elseif operation == 'swap' then
  local found = call('HGET', P .. 'shapes', request.shape) or '{}'
  if found == request.old then call('HSET', P .. 'shapes', request.shape, request.new) end
  return found
elseif operation == 'renew' then
  for name, pace in pairs(request.paces) do host_named(name).pace = pace end
elseif operation == 'retry' then
  for _, fingerprint in ipairs(request.fingerprints) do
    local unreached = fetch('unreached', fingerprint)
    local entry = unreached and unreached.entry
    if entry and call('HSETNX', P .. 'tasks', fingerprint, cmsgpack.pack(entry)) == 1 then
      for _, key in ipairs({ 'done', unpack(unreached.counts) }) do
        call('HINCRBY', P .. 'tally', key, -1)
      end
      call('HDEL', P .. 'unreached', fingerprint)
      call('HDEL', P .. 'replaceable', fingerprint)
      enqueue(entry[HOST], { fingerprint }, 'RPUSH')
      hosts[entry[HOST]].open = hosts[entry[HOST]].open + 1
    end
  end
elseif operation == 'provisional' then
  local key, sample = P .. 'doubt:' .. request.doubt, {}
  local fingerprints = call('HKEYS', key)
  table.sort(fingerprints)
  for n = 1, #fingerprints, math.max(1, math.ceil(#fingerprints / request.most)) do
    sample[#sample + 1] = cmsgpack.pack(cmsgpack.unpack(call('HGET', key, fingerprints[n])).entry)
  end
  return { #fingerprints, sample }
elseif operation == 'newest' then
  return (call('XREVRANGE', P .. 'records', '+', '-', 'COUNT', 1)[1] or NOTHING)[1]
elseif operation == 'has' then
  return #call('XRANGE', P .. 'records', request.id, request.id)
elseif operation == 'drain' then
  call('HINCRBY', CRAWL, 'drained', call('XDEL', P .. 'records', unpack(request.ids)))
else
  return redis.error_reply('there is no operation ' .. operation)
end
save_hosts()
return 1
