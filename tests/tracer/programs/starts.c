/* starts FUNCTION PROGRAM: start the program by that function, with nothing in its environment but PATH. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define BY(function, ...) if (strcmp(argv[1], #function) == 0) function(__VA_ARGS__)

int main(int argc, char **argv)
{
    static char search[4096], *own[] = {search, NULL};
    char *path = argv[2], *name = strrchr(path, '/') + 1, *words[] = {name, "it's", NULL};
    snprintf(search, sizeof search, "PATH=/nowhere:%.*s", (int)(name - path), path);
    environ = own;
    pid_t child;

    BY(execv, path, words);
    BY(execvp, name, words);
    BY(execl, path, name, "it's", NULL);
    BY(execlp, name, name, "it's", NULL);
    BY(execle, path, name, "it's", "2", "3", "4", "5", "6", "7", "8", NULL, own);
    BY(execve, path, words, own);
    BY(execvpe, name, words, own);
    BY(fexecve, open(path, O_RDONLY), words, own);
    BY(posix_spawn, &child, path, NULL, NULL, words, own);
    BY(posix_spawnp, &child, name, NULL, NULL, words, own);
    BY(system, "app \"it's\"");
    BY(popen, "app \"it's\"", "w");
    wait(NULL);
}
