libchecker_a_SOURCES += \
	src/rule/rule.c src/rule/rule.h \
	src/rule/source.h
