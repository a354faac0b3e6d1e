extends: jev-har
