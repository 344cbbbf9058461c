# The instrumented program, made in a finished build's folder "fuzz" by the script beside this.
# Only what parses is compiled again: the rest comes from the build's libraries.
here := $(dir $(firstword $(MAKEFILE_LIST)))
VPATH = $(here)../../src $(here) $(here)../..

parsers = \
	util/arena.c util/hostlist.c util/ranges.c util/text.c model/expression.c \
	proto/channel.c proto/delta.c proto/frame.c proto/peek.c \
	ctld/journal/format.c ctld/journal/store.c ctld/journal/tail.c craned/pmi/wire/syntax.c \
	craned/container/logins.c \
	compat/lsf/cli/command.c compat/lsf/conf/assignments.c compat/lsf/conf/sections.c \
	compat/lsf/history/interval.c compat/lsf/migrate/*.c compat/lsf/submit/environment.c \
	compat/lsf/submit/options.c compat/lsf/syntax/*.c compat/lsf/view/columns.c \
	compat/slurm/accounts/sacctmgr/file_line.c compat/slurm/conf/*.c \
	compat/slurm/launch/filename.c compat/slurm/rest/body.c compat/slurm/rest/conform.c \
	compat/slurm/run/multi_prog.c compat/slurm/submit/directives.c compat/slurm/submit/foreign*.c \
	compat/slurm/submit/*parsers.c compat/slurm/syntax/*.c compat/slurm/view/table/format.c \
	compat/slurm/view/table/printer.c compat/slurm/view/table/sort.c \
	compat/slurm/trace/*.c sim/lines.c sim/swf.c sim/trace.c
found = $(patsubst $(1)%.c,fuzz/%.o,$(wildcard $(addprefix $(1),$(2))))
parser_objects = $(call found,$(here)../../src/,$(parsers))
parser_objects += $(call found,$(here)../../,contribs/scow/script.c contribs/scow/grpc/*.c)
parser_objects += $(patsubst %,fuzz/contribs/kubernetes/%.o,amounts describe document rules)
target_objects = $(call found,$(here),*.c)

flags := $(shell $(MAKE) -s --no-print-directory print-compile-flags)
# The check that is left out objects to NULL + 0, the end of an empty array. ASan sees what else it would.
sanitize = -fsanitize=fuzzer,address,undefined -fno-sanitize=pointer-overflow -fno-sanitize-recover=all
# The stack's depth varies with its random start, and would lead each run to other inputs.
coverage = -fno-sanitize-coverage=stack-depth
libraries := $(shell pkg-config --libs glib-2.0 libprotobuf-c json-c yaml-0.1 libxxhash libmicrohttpd zlib)
libraries += $(shell pkg-config --libs libnghttp2)

fuzz/fuzz: $(target_objects) $(parser_objects) $(wildcard lib*.a)
	$(AR) crT fuzz/parsers.a $(parser_objects)
	clang $(sanitize) -o $@ $(target_objects) -Wl,--gc-sections,--wrap=exit,--wrap=open64 \
		-Wl,--start-group fuzz/parsers.a libslurm-rest.a liblsf-compat.a libslurm-compat.a \
		libslurm-wire.a libsim.a libhttp.a libctld.a libcrane.a libproto.a libmodel.a libutil-crane.a \
		libpod.a libkubernetes.a libscow.a -Wl,--end-group $(libraries) -lm
	$(RM) fuzz/parsers.a

fuzz/%.o: %.c
	mkdir -p $(@D)
	clang -gline-tables-only -O0 -ffunction-sections -MMD -MP $(sanitize) $(coverage) $(flags) \
		-DARENA_SEPARATES=true -c -o $@ $<

-include $(parser_objects:.o=.d) $(target_objects:.o=.d)
