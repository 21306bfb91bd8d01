from dsh_search_server.server.main import main

main()
