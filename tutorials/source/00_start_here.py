# %% [markdown]
# # How can one thread fetch a hundred pages at once?
#
# Twelve lessons answer that, from one new word of Python to a crawler on many computers. You need
# to know functions, loops, lists and `try`. You do not need the internet.
#
# ## [Begin with lesson 1](01_a_function_that_pauses.ipynb)
#
# | Lesson | You will |
# |:--|:--|
# | [1. A function that pauses](01_a_function_that_pauses.ipynb) | stop a function half way |
# | [2. A scheduler in twenty lines](02_a_scheduler_in_twenty_lines.ipynb) | make tasks take turns |
# | [3. Time and waiting](03_time_and_waiting.ipynb) | wait for a hundred things in one second |
# | [4. Tasks and results](04_tasks_and_results.ipynb) | find out what `await` is |
# | [5. Queues and worker pools](05_queues_and_worker_pools.ipynb) | write a crawler that ends |
# | [6. Races without threads](06_races_without_threads.ipynb) | break a program that passes |
# | [7. Locks and deadlocks](07_locks_and_deadlocks.ipynb) | get two tasks stuck for ever |
# | [8. Failure and cancellation](08_failure_timeouts_and_cancellation.ipynb) | stop a task safely |
# | [9. Real sockets, real Tornado](09_real_sockets_real_tornado.ipynb) | build an event loop |
# | [10. A polite crawler](10_a_polite_crawler.ipynb) | scrape a site without harming it |
# | [11. From one process to many](11_from_one_process_to_many.ipynb) | survive a dead worker |
# | [12. Testing without waiting](12_testing_without_waiting.ipynb) | catch a flaky test |
#
# Each takes about 45 minutes. If you are short of time, take 1, 2, 3, 5 and 9.
#
# ## How a lesson works
#
# Work from the top down. To run a cell, click on it and press Shift+Enter.

# %%
print("It works. On to lesson 1.")

# %% [markdown]
# - At **Predict**, stop and commit to an answer before you run the cell. The text below the cell
#   gives it away, so do not read ahead. A wrong guess teaches you the most.
# - An **exercise** ends in `check(...)`. Change the code above that line and run the cell again,
#   until "Not yet" becomes "Passed". `check` gives hints, and stops an endless loop by itself.
# - If any other cell never ends, choose *Kernel > Interrupt Kernel*.
# - If you have lost track, choose *Kernel > Restart Kernel and Run up to Selected Cell*.
#
# If you would rather only read, the folder `with_outputs` has
# [every lesson, already run](with_outputs/01_a_function_that_pauses.ipynb). Teachers have
# [a page of their own](README.md).
